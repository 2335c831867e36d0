import { lazyPart } from "../../components/lazyPart";
import { host, useStore } from "../../state";
import type { Session } from "../../state/session";

const Chips = lazyPart(() => import("./Chips"));

/** In the session's header. A session that works alone loads none of it. */
export function TeamChips({ session }: { session: Session }) {
  const hasAny = useStore(host.list, ({ sessions, byId }) => {
    const own = byId.get(session.id);
    const hasChild = sessions.some(({ parentId }) => parentId === session.id);
    return Boolean(own?.parentId || own?.worktree || hasChild);
  });
  return hasAny && <Chips sessionId={session.id} />;
}
