import { Check } from "lucide-react";
import { classes } from "./classes";
import styles from "./OptionList.module.css";
import type { OptionCursor } from "./useOptionCursor";

interface Option {
  label: string;
  detail?: string;
  checked?: boolean;
}

interface OptionListProps<One> {
  label: string;
  options: readonly One[];
  cursor: OptionCursor;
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
        // biome-ignore lint/a11y: the cursor gives it its role, and the field takes the keys
        <div
          key={option.label}
          {...cursor.optionProps(index)}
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
