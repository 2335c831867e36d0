import { useEffect } from "react";
import { showError } from "../../components/Toast";
import { useStore } from "../../state";
import { indexOfEntry } from "../../state/rows";
import type { Session } from "../../state/session";

/** Loads the history back to an entry, and then shows its row, once. */
export function useEntry(
  session: Session,
  entry: number | undefined,
  showRow: (index: number) => void,
): void {
  const isLoaded = useStore(
    session,
    ({ hasOlder, entries }) => !hasOlder || (entries[0]?.seq ?? 0) <= (entry ?? 0),
  );
  useEffect(() => {
    if (entry === undefined) return;
    if (isLoaded) showRow(indexOfEntry(session.get().rows, entry));
    else session.loadBackTo(entry).catch(showError);
  }, [session, entry, isLoaded, showRow]);
}
