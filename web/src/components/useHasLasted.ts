import { useEffect, useState } from "react";

const NOTICEABLE_MS = 400;

/** Whether the condition has held from the start, or for long enough to notice. */
export function useHasLasted(condition: boolean): boolean {
  const [lasted, setLasted] = useState(condition);
  useEffect(() => {
    if (!condition) return;
    const timer = setTimeout(() => setLasted(true), NOTICEABLE_MS);
    return () => {
      clearTimeout(timer);
      setLasted(false);
    };
  }, [condition]);
  return condition && lasted;
}
