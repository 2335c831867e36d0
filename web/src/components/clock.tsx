import { useEffect, useState } from "react";
import { formatSeconds } from "./format";

/** The time, each second. Use it in a small component that shows only while something runs. */
export function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1_000);
    return () => clearInterval(timer);
  }, []);
  return now;
}

export function Elapsed({ since }: { since: number }) {
  // This device's clock may be behind the host's.
  return formatSeconds(Math.max(0, Math.round((useNow() - since) / 1_000)));
}
