import { useEffect, useRef } from "react";
import { showError } from "../../components/Toast";
import { useStore } from "../../state";
import type { Session } from "../../state/session";
import { moverOf } from "./mover";

interface Scrolling {
  showRow(index: number, above: number): void;
  showBottom(): void;
}

/** After a flip, keeps the switch where it was on the screen. After any other move, shows the end. */
export function useScrollAfterMove(session: Session, { showRow, showBottom }: Scrolling): void {
  const phase = useStore(moverOf(session), (snapshot) => snapshot.phase);
  const entries = useStore(session, (snapshot) => snapshot.entries);
  const handled = useRef(phase);
  useEffect(() => {
    if (phase?.name !== "moved" || handled.current === phase) return;
    const { move } = phase;
    if (move.kind !== "flip") {
      handled.current = phase;
      showBottom();
    } else if (entries.some(({ seq }) => seq === move.entry)) {
      handled.current = phase;
      const index = session.get().rows.findIndex(({ seq }) => seq >= move.entry);
      if (index < 0) showBottom();
      else showRow(index, move.top);
    } else {
      session.loadBackTo(move.entry).catch(showError);
    }
  }, [session, phase, entries, showRow, showBottom]);
}
