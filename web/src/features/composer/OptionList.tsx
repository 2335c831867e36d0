import { Check } from "lucide-react";
import { type KeyboardEvent, useId, useState } from "react";
import { classes } from "../../components/classes";
import styles from "./OptionList.module.css";

export interface Option {
  label: string;
  detail?: string;
  checked?: boolean;
}

/** Lets a text field steer a list while it keeps the focus. New options start at `start`, and -1 is none. */
export function useOptionCursor(options: readonly Option[], start = 0) {
  const id = useId();
  const [cursor, setCursor] = useState<{ options: readonly Option[]; index: number }>();
  const active = cursor?.options === options ? cursor.index : start;
  const isOpen = options.length > 0;

  /** Returns whether the key was an arrow that moved the cursor. */
  function move(event: KeyboardEvent): boolean {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || !isOpen) return false;
    event.preventDefault();
    const from = active < 0 && step < 0 ? 0 : active;
    setCursor({ options, index: (from + step + options.length) % options.length });
    return true;
  }

  const fieldProps = {
    "aria-autocomplete": "list",
    "aria-controls": isOpen ? id : undefined,
    "aria-activedescendant": isOpen && active >= 0 ? `${id}-${active}` : undefined,
  } as const;
  return { id, active, move, fieldProps };
}

interface OptionListProps<One> {
  label: string;
  options: readonly One[];
  cursor: { id: string; active: number };
  className?: string;
  onPick(option: One): void;
}

export function OptionList<One extends Option>(props: OptionListProps<One>) {
  const { label, options, cursor, className, onPick } = props;
  if (options.length === 0) return null;
  return (
    <div
      id={cursor.id}
      role="listbox"
      aria-label={label}
      tabIndex={0}
      className={classes(styles.list, className)}
      // The field keeps the focus, and a phone its keyboard.
      onMouseDown={(event) => event.preventDefault()}
    >
      {options.map((option, index) => (
        // biome-ignore lint/a11y/useKeyWithClickEvents: the field takes the keys
        <div
          key={option.label}
          id={`${cursor.id}-${index}`}
          ref={index === cursor.active ? reveal : undefined}
          role="option"
          tabIndex={-1}
          aria-selected={index === cursor.active}
          className={styles.option}
          onClick={() => onPick(option)}
        >
          <span>{option.label}</span>
          {option.detail && <small>{option.detail}</small>}
          {option.checked && <Check />}
        </div>
      ))}
    </div>
  );
}

function reveal(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}
