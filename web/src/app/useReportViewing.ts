import { useEffect } from "react";
import { host } from "../state";

/** Well within the three minutes after which the host forgets a viewer. */
const RENEWAL_MS = 60_000;
const SIGNS_OF_LIFE = ["pointermove", "pointerdown", "keydown", "wheel"];

/**
 * Tells the host that the person is viewing this session, while the tab is visible and has
 * the focus. Only their input renews that, so an idle page sends nothing and they can walk away.
 */
export function useReportViewing(sessionId: string | null): void {
  useEffect(() => {
    if (sessionId === null) return;
    let toldAt: number | null = null;

    function update() {
      if (document.hidden || !document.hasFocus()) {
        if (toldAt !== null) host.look(null);
        toldAt = null;
      } else if (toldAt === null || Date.now() - toldAt > RENEWAL_MS) {
        host.look(sessionId);
        toldAt = Date.now();
      }
    }

    const listening = new AbortController();
    for (const type of ["focus", "blur", "visibilitychange", ...SIGNS_OF_LIFE]) {
      addEventListener(type, update, { capture: true, passive: true, signal: listening.signal });
    }
    update();
    return () => {
      listening.abort();
      host.look(null);
    };
  }, [sessionId]);
}
