import { useState } from "react";

const unfinished = new Map<string, unknown>();

/** State that outlives its card, which a virtual list or a change of page takes down. */
export function useUnfinished<T>(askId: string, initial: T): [T, (value: T) => void] {
  const [value, setValue] = useState(() => (unfinished.get(askId) as T | undefined) ?? initial);
  return [
    value,
    (next) => {
      unfinished.set(askId, next);
      setValue(next);
    },
  ];
}
