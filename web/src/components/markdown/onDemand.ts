import { useEffect, useState } from "react";
import { LruCache } from "./lruCache";

const KEPT = 200;

/**
 * Makes a hook for something that is slow to get: undefined while it loads, null if that failed.
 * Values are kept, so a row that scrolls back into view has its full size at once.
 */
export function onDemand<Value>(load: (key: string) => Promise<Value | null>) {
  const kept = new LruCache<Value | null>(KEPT);

  return function useOnDemand(key: string): Value | null | undefined {
    const [loaded, setLoaded] = useState({ key, value: kept.get(key) });
    const value = loaded.key === key ? loaded.value : kept.get(key);
    useEffect(() => {
      if (value !== undefined) return;
      let wanted = true;
      void load(key)
        .then((value) => kept.keep(key, value))
        .catch(() => null)
        .then((value) => wanted && setLoaded({ key, value }));
      return () => {
        wanted = false;
      };
    }, [key, value]);
    return value;
  };
}
