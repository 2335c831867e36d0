import { useEffect, useRef } from "react";
import { showError } from "../../components/Toast";
import { useStore } from "../../state";
import { openPanel } from "../../state/panel";
import { type Route, route } from "../../state/router";
import { indexOfEntry } from "../../state/rows";
import type { Session } from "../../state/session";

/** Shows an entry once for each visit. One that is on another branch is shown in the tree. */
export function useScrollToEntry(
  session: Session,
  entry: number | undefined,
  showRow: (index: number) => void,
): void {
  const isLoaded = useStore(
    session,
    ({ hasOlder, entries }) => !hasOlder || (entries[0]?.seq ?? 0) <= (entry ?? 0),
  );
  const visit = useStore(route);
  const shown = useRef<Route>(undefined);
  useEffect(() => {
    if (visit === shown.current) return;
    if (entry !== undefined && !isLoaded) {
      session.loadBackTo(entry).catch(showError);
      return;
    }
    shown.current = visit;
    if (entry === undefined) return;
    const { entries, rows } = session.get();
    if (entries.some(({ seq }) => seq === entry)) showRow(indexOfEntry(rows, entry));
    else openPanel.set({ name: "branches", entry });
  }, [session, visit, entry, isLoaded, showRow]);
}
