import type { AnyEvent, ExtensionNotice } from "../../../api/types";
import { host } from "../../../state";
import { Store } from "../../../state/store";

const SHOWN_MS = 10_000;
const MOST_KEPT = 3;

export interface LiveNotice extends ExtensionNotice {
  sessionId: string;
  seq: number;
}

/** The latest of each open session. An error stays until it is dismissed. */
export const notices = new Store<readonly LiveNotice[]>([]);

export function dismiss(notice: LiveNotice): void {
  notices.set(notices.get().filter((other) => other !== notice));
}

function show(notice: LiveNotice): void {
  const elsewhere = notices.get().filter(({ sessionId }) => sessionId !== notice.sessionId);
  const beside = notices
    .get()
    .filter(({ sessionId, text }) => sessionId === notice.sessionId && text !== notice.text);
  notices.set([...elsewhere, ...[...beside, notice].slice(-MOST_KEPT)]);
  if (notice.level !== "error") setTimeout(() => dismiss(notice), SHOWN_MS);
}

// A notice is on no branch, so no session's snapshot holds it. Every frame passes through the log.
host.client.log.subscribe(() => {
  const message = host.client.log.get().at(-1);
  if (message?.method !== "session/event") return;
  const { sessionId, event } = message.body as { sessionId: string; event: AnyEvent };
  if (event.type === "extension/notice") show({ ...event.data, sessionId, seq: event.seq });
});
