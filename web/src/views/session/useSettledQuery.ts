import { useCallback } from "react";
import { type Query, useQuery } from "../../components/useQuery";
import { useStore } from "../../state";
import type { Session } from "../../state/session";

/** For what an agent changes on disk: asks again whenever the session starts or ends work. */
export function useSettledQuery<Value>(
  session: Session,
  fetch: () => Promise<Value>,
): Query<Value> {
  const status = useStore(session, ({ summary }) => summary?.status);
  return useQuery(useCallback(() => fetch(), [fetch, status]));
}
