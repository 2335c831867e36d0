import { type KeyboardEvent, useId, useState } from "react";

/**
 * Lets a text field steer a list of `count` options while it keeps the focus. Whenever `listKey`
 * changes, the cursor goes back to `start`, where -1 means that no option is active.
 */
export function useOptionCursor(count: number, listKey: unknown, start = 0) {
  const id = useId();
  const [cursor, setCursor] = useState({ listKey, index: null as number | null });
  if (cursor.listKey !== listKey) setCursor({ listKey, index: null });
  const active = cursor.index ?? start;
  const moveTo = (index: number) => setCursor({ listKey, index });

  /** Returns whether the key was an arrow that moved the cursor. */
  function move(event: KeyboardEvent): boolean {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step || count === 0) return false;
    event.preventDefault();
    const from = active < 0 && step < 0 ? 0 : active;
    moveTo((from + step + count) % count);
    return true;
  }

  const fieldProps = {
    "aria-autocomplete": "list",
    "aria-controls": count > 0 ? id : undefined,
    "aria-activedescendant": active >= 0 && active < count ? `${id}-${active}` : undefined,
  } as const;

  const optionProps = (index: number) => ({
    id: `${id}-${index}`,
    ref: index === active ? reveal : undefined,
    role: "option",
    tabIndex: -1,
    "aria-selected": index === active,
  });

  return { id, active, move, moveTo, fieldProps, optionProps };
}

export type OptionCursor = ReturnType<typeof useOptionCursor>;

function reveal(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "nearest" });
}
