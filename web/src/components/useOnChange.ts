import { useEffect, useEffectEvent, useRef } from "react";

/** Calls `react` whenever `value` is another than before, but not for the first. */
export function useOnChange(value: unknown, react: () => void): void {
  const seen = useRef(value);
  const changed = useEffectEvent(react);
  useEffect(() => {
    if (seen.current === value) return;
    seen.current = value;
    changed();
  }, [value]);
}
