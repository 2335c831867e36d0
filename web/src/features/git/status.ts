import { useCallback } from "react";
import type { GitStatus } from "../../api/types";
import type { Query } from "../../components/useQuery";
import { usePolling, useWorkQuery } from "../../components/useQuery";
import { call, useStore } from "../../state";
import type { Session } from "../../state/session";
import { Store } from "../../state/store";

const STATUS_MS = 20_000;

const changes = new Store(0);

/** Makes every view of git fetch its data again. */
export function gitChanged(): void {
  changes.set(changes.get() + 1);
}

export function useGitStatus(session: Session): Query<GitStatus> {
  const sessionId = session.id;
  const fetch = useCallback(() => call("git.status", { sessionId }), [sessionId]);
  return useGitQuery(session, fetch, STATUS_MS);
}

/** Git and forges also change behind Covey's back, so this asks again while the page is in view. */
export function useGitQuery<Value>(session: Session, fetch: () => Promise<Value>, everyMs: number) {
  const changed = useStore(changes);
  const query = useWorkQuery(
    session,
    useCallback(() => fetch(), [fetch, changed]),
  );
  usePolling(query, everyMs);
  return query;
}
