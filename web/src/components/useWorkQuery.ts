import { useCallback } from "react";
import { useStore } from "../state";
import type { Session } from "../state/session";
import { type Query, useQuery } from "./useQuery";

/** For what an agent changes on disk: asks again whenever the session starts or ends work. */
export function useWorkQuery<Value>(session: Session, fetch: () => Promise<Value>): Query<Value> {
  const status = useStore(session, ({ summary }) => summary?.status);
  return useQuery(useCallback(() => fetch(), [fetch, status]));
}
