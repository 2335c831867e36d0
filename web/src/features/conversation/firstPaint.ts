import { createContext, startTransition, useEffect, useState } from "react";

/** True until a conversation has first been painted. Its rows leave out what can wait till then. */
export const BeforeFirstPaint = createContext(false);

/** False until the component has been on the screen, so that what is out of sight can wait. */
export function useHasPainted(): boolean {
  const [hasPainted, setHasPainted] = useState(false);
  useEffect(() => {
    let timer: number | undefined;
    // A frame's callbacks run before its paint, and a timer that they set runs after it.
    const frame = requestAnimationFrame(() => {
      timer = window.setTimeout(() => startTransition(() => setHasPainted(true)));
    });
    return () => {
      cancelAnimationFrame(frame);
      clearTimeout(timer);
    };
  }, []);
  return hasPainted;
}
