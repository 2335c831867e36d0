import { useEffect } from "react";
import { call, host, useStore } from "../state";
import { tabVisible } from "../state/layout";

/** Clears the unread mark of the session that is shown, once somebody can see it. */
export function useMarkAsRead(sessionId: string | null): void {
  const visible = useStore(tabVisible);
  const live = useStore(host.connection, ({ status }) => status === "live");
  // The `seq`, and not just the flag: a turn may end just after the mark was cleared.
  const unreadAt = useStore(host.list, ({ byId }) => {
    const session = byId.get(sessionId ?? "");
    return session?.unread ? session.seq : null;
  });
  useEffect(() => {
    if (sessionId === null || unreadAt === null || !visible || !live) return;
    call("session.update", { sessionId, unread: false }).catch((error) =>
      console.warn("The session could not be marked as read.", error),
    );
  }, [sessionId, unreadAt, visible, live]);
}
