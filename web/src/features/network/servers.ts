import { useEffect } from "react";
import type { FolderServer } from "../../api/types";
import { call, host, useOnline, useStore } from "../../state";
import type { Session } from "../../state/session";
import { perSession } from "../../state/session";
import { Store } from "../../state/store";

const ASK_EVERY_MS = 2_000;

const storeOf = perSession(() => new Store<readonly FolderServer[]>([]));

/** The servers of the session's folder, as `useWatchServers` last found them. */
export function useServers(session: Session): readonly FolderServer[] {
  return useStore(storeOf(session));
}

/** A port opens with no event, so this keeps asking while there is a job or a server. */
export function useWatchServers(session: Session): void {
  const online = useOnline();
  const status = useStore(host.list, ({ byId }) => byId.get(session.id)?.status);
  const hasJobs = useStore(session, ({ tasks }) => tasks.some(({ state }) => state === "running"));
  const hasServers = useServers(session).length > 0;

  useEffect(() => {
    if (!online) return;
    const store = storeOf(session);
    async function ask() {
      const answer = await call("network.servers", { sessionId: session.id }).catch(() => null);
      if (answer && JSON.stringify(answer.servers) !== JSON.stringify(store.get())) {
        store.set(answer.servers);
      }
    }
    ask();
    if (!hasJobs && !hasServers) return;
    const timer = setInterval(() => document.hidden || ask(), ASK_EVERY_MS);
    return () => clearInterval(timer);
  }, [session, online, status, hasJobs, hasServers]);
}
