import { useEffect } from "react";
import { useOnline } from "../state";
import { type Query, useQuery } from "./useQuery";

/** For what changes without a frame on the stream. It fetches again `pauseMs` after each answer. */
export function usePolledQuery<Value>(fetch: () => Promise<Value>, pauseMs: number): Query<Value> {
  const online = useOnline();
  const query = useQuery(fetch);
  const rests = online && !query.loading;
  // Each `reload` does the same, and a new one must not put the timer off.
  useEffect(() => {
    const timer = rests ? setTimeout(query.reload, pauseMs) : undefined;
    return () => clearTimeout(timer);
  }, [rests, pauseMs]);
  return query;
}
