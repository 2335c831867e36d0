import { ChevronRight, FileDiff, Info } from "lucide-react";
import { useCallback } from "react";
import type { Changes } from "../../api/types";
import { LineCounts } from "../../components/LineCounts";
import { baseName } from "../../components/paths";
import { useQuery } from "../../components/useQuery";
import { call, useStore } from "../../state";
import { openPanel } from "../../state/panel";
import type { ChangesRow } from "../../state/rows";
import type { RowProps, Session } from "../../state/session";
import styles from "./changes.module.css";
import { useStrings } from "./strings";

const FILES_NAMED = 5;
const RESTORABLE = new Set(["binary", "ignored"]);

/** A row that scrolls back into view has its height at once. */
const known = new WeakMap<ChangesRow, { turn: number; changes: Changes }>();

async function startOfTurn(sessionId: string, before: number): Promise<number> {
  const { events, hasMore } = await call("session.history", { sessionId, before, limit: 500 });
  const start = events.findLast(({ type }) => type === "turn/start");
  const first = events[0]?.seq ?? before;
  return start?.seq ?? (hasMore ? startOfTurn(sessionId, first) : first);
}

async function changesOf({ id: sessionId }: Session, row: ChangesRow) {
  const turn = known.get(row)?.turn ?? row.turn ?? (await startOfTurn(sessionId, row.seq));
  const answer = { turn, changes: await call("changes.list", { sessionId, turn }) };
  known.set(row, answer);
  return answer;
}

/** The files that a turn changed, on one line that opens the panel. */
export default function TurnChanges({ session, row }: RowProps<ChangesRow>) {
  const t = useStrings();
  // Children and jobs go on changing files after the turn that started them has ended.
  const isQuiet = useStore(
    session,
    ({ summary, tasks }) =>
      summary?.status === "idle" && !tasks.some(({ state }) => state === "running"),
  );
  const { value = known.get(row) } = useQuery(
    useCallback(() => changesOf(session, row), [session, row, isQuiet]),
  );
  if (!value) return null;
  const { files, total, warnings } = value.changes;
  if (total === 0 && warnings.length === 0) return null;
  const names = files.slice(0, FILES_NAMED).map(({ path }) => baseName(path));
  const skipped = files.filter(({ omitted }) => omitted && !RESTORABLE.has(omitted)).length;
  return (
    <button
      type="button"
      className={styles.turn}
      onClick={() => openPanel.set({ name: "changes", entry: value.turn })}
    >
      <FileDiff />
      <strong>{total > 0 ? t.changed(total) : t.notTracked}</strong>{" "}
      <span className={styles.names}>{names.join(", ") || warnings[0]}</span>{" "}
      {skipped > 0 && <span>{t.skipped(skipped)}</span>}
      {total > 0 && warnings.length > 0 && <Info role="img" aria-label={t.notTracked} />}
      <LineCounts files={files} />
      <ChevronRight />
    </button>
  );
}
