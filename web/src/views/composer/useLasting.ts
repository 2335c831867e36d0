import { useEffect, useState } from "react";

const NOTICEABLE_MS = 400;

/** Whether the condition has held for long enough to notice. Showing less only makes the page jump. */
export function useLasting(condition: boolean): boolean {
  const [lasted, setLasted] = useState(false);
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
