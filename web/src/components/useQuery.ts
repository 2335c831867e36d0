import { useCallback, useEffect, useState } from "react";
import { messageOf } from "../api/errors";
import { useOnline, useStore } from "../state";
import { tabVisible } from "../state/layout";
import type { Session } from "../state/session";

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

  const reload = useCallback(() => setAttempt((count) => count + 1), []);
  return {
    value: answer?.value,
    error: answer?.error ?? null,
    loading: answer?.fetch !== fetch || answer.attempt !== attempt,
    reload,
  };
}

/** For what an agent changes on disk: fetches again whenever the session starts or ends work. */
export function useWorkQuery<Value>(session: Session, fetch: () => Promise<Value>): Query<Value> {
  const status = useStore(session, ({ summary }) => summary?.status);
  return useQuery(useCallback(() => fetch(), [fetch, status]));
}

/**
 * For what changes without a frame on the stream. It reloads the query `pauseMs` after each answer,
 * and when the person returns to the window. A hidden or offline tab makes no requests.
 */
export function usePolling({ loading, reload }: Query<unknown>, pauseMs: number): void {
  const online = useOnline();
  const visible = useStore(tabVisible);
  useEffect(() => {
    if (loading || !online) return;
    const timer = visible ? setTimeout(reload, pauseMs) : undefined;
    addEventListener("focus", reload);
    return () => {
      clearTimeout(timer);
      removeEventListener("focus", reload);
    };
  }, [loading, online, visible, reload, pauseMs]);
}
