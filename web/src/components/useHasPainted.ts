import { startTransition, useEffect, useState } from "react";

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
