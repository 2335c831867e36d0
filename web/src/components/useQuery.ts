import { useEffect, useState } from "react";
import { messageOf } from "../api/errors";

export interface Query<Value> {
  /** The latest answer, which stays while a newer one is awaited. */
  value: Value | undefined;
  error: string | null;
  loading: boolean;
  reload(): void;
}

/** Fetches on mount, and again whenever `fetch` is another function: wrap it in `useCallback`. */
export function useQuery<Value>(fetch: () => Promise<Value>): Query<Value> {
  const [attempt, setAttempt] = useState(0);
  const [answer, setAnswer] = useState<{
    fetch: unknown;
    attempt: number;
    value?: Value;
    error?: string;
  }>();

  useEffect(() => {
    let wanted = true;
    fetch().then(
      (value) => wanted && setAnswer({ fetch, attempt, value }),
      (error) => wanted && setAnswer({ fetch, attempt, error: messageOf(error) }),
    );
    return () => {
      wanted = false;
    };
  }, [fetch, attempt]);

  return {
    value: answer?.value,
    error: answer?.error ?? null,
    loading: answer?.fetch !== fetch || answer.attempt !== attempt,
    reload: () => setAttempt((count) => count + 1),
  };
}
