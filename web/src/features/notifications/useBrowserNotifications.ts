import { useEffect, useRef } from "react";
import type { AnyFrame, Occasion } from "../../api/types";
import { call, host, useStore } from "../../state";
import { navigate } from "../../state/router";
import { Saved } from "../../state/saved";
import { show, support, wanted } from "./browser";
import { useHeadings } from "./headings";

const CUES_KEPT = 500;

/** A pending ask is sent again on each connection, and another tab may take over. */
const handled = new Saved<string[]>("notified", []);

/** A frame that may be an occasion. Whether it is one, only the host can say. */
interface Cue {
  key: string;
  sessionId: string;
  matches(occasion: Occasion): boolean;
}

/** Of all tabs, the one that holds the lock notifies. The browser frees it even after a crash. */
export function useBrowserNotifications(): void {
  const isWanted = useStore(wanted);
  const current = useHeadings();
  const headings = useRef(current);
  headings.current = current;

  useEffect(() => {
    if (!isWanted || ["insecure", "unsupported"].includes(support())) return;

    async function notify(frame: AnyFrame) {
      const occasion = await occasionOf(frame);
      if (!occasion) return;
      const { kind, title, text, occasionId, sessionId } = occasion;
      const heading = [headings.current[kind], title].filter(Boolean).join(" · ");
      show(heading, { body: text, tag: occasionId }, () =>
        navigate({ page: "session", sessionId }),
      );
    }

    const resigned = new AbortController();
    const lead = () =>
      new Promise<void>((release) => {
        if (resigned.signal.aborted) return release();
        const unsubscribe = host.onFrame((frame) => void notify(frame).catch(warn));
        resigned.signal.addEventListener("abort", () => release(unsubscribe()));
      });
    navigator.locks
      .request("covey.notifier", { signal: resigned.signal }, lead)
      .catch((error) => resigned.signal.aborted || warn(error));
    return () => resigned.abort();
  }, [isWanted]);
}

async function occasionOf(frame: AnyFrame): Promise<Occasion | undefined> {
  const cue = cueOf(frame);
  if (!cue || support() !== "granted" || handled.get().includes(cue.key)) return;
  handled.set([...handled.get().slice(1 - CUES_KEPT), cue.key]);
  const { occasions } = await call("notification.occasions", { sessionId: cue.sessionId });
  return occasions.find(cue.matches);
}

function cueOf({ method, payload }: AnyFrame): Cue | null {
  if (method === "approval/requested" || method === "question/requested") {
    const { askId, sessionId } = payload.ask;
    return { key: askId, sessionId, matches: ({ occasionId }) => occasionId === askId };
  }
  if (method === "session/status" && payload.status === "idle") {
    const { sessionId, seq } = payload;
    if (host.list.get().byId.get(sessionId)?.parentId) return null;
    const matches = ({ kind }: Occasion) => kind === "finished" || kind === "failed";
    return { key: `${sessionId}.${seq}`, sessionId, matches };
  }
  if (method === "session/updated" && payload.session.wait?.notifies) {
    const key = `${payload.sessionId}.wait.${payload.session.wait.since}`;
    return { key, sessionId: payload.sessionId, matches: ({ kind }) => kind === "waiting" };
  }
  return null;
}

function warn(error: unknown): void {
  console.warn("A notification could not be shown.", error);
}
