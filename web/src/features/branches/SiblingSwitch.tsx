import { ChevronLeft, ChevronRight } from "lucide-react";
import { useCallback, useEffect, useMemo, useRef } from "react";
import type { Siblings } from "../../api/types";
import { IconButton } from "../../components/Button";
import { classes } from "../../components/classes";
import { useQuery } from "../../components/useQuery";
import { call, useOnline, useStore } from "../../state";
import type { Row } from "../../state/rows";
import type { Session } from "../../state/session";
import styles from "./branches.module.css";
import { moverOf } from "./mover";
import { useStrings } from "./strings";

/** The host walks the whole tree for an answer, so coming back to a session does not ask again. */
const known = new WeakMap<Session, { revision: number; siblings: Siblings[] }>();

async function siblingsOf(session: Session, revision: number): Promise<Siblings[]> {
  const last = known.get(session);
  if (last?.revision === revision) return last.siblings;
  const { siblings } = await call("session.siblings", { sessionId: session.id });
  known.set(session, { revision, siblings });
  return siblings;
}

/** The places where the branch is one of several, by the key of the first row of each. */
export function useSiblings(session: Session, rows: readonly Row[]): ReadonlyMap<string, Siblings> {
  const revision = useStore(session.revisions, ({ siblings }) => siblings);
  const entries = useStore(session, (snapshot) => snapshot.entries);
  const fetch = useCallback(() => siblingsOf(session, revision), [session, revision]);
  const { value = known.get(session)?.siblings } = useQuery(fetch);
  return useMemo(() => {
    const byRow = new Map<string, Siblings>();
    for (const siblings of value ?? []) {
      // The answer may be for the branch that was just left.
      const entry = entries.find(({ seq }) => siblings.entries.includes(seq))?.seq;
      const row = entry && rows.find(({ seq }) => seq >= entry);
      if (row) byRow.set(row.key, { ...siblings, entry });
    }
    return byRow;
  }, [value, entries, rows]);
}

interface SiblingSwitchProps {
  session: Session;
  row: Row;
  siblings: Siblings;
}

/** Above the row where versions part, so that it stays put however long each of them is. */
export function SiblingSwitch({ session, row, siblings: { entry, entries } }: SiblingSwitchProps) {
  const t = useStrings();
  const online = useOnline();
  const mover = moverOf(session);
  const group = useRef<HTMLFieldSetElement>(null);
  const index = entries.indexOf(entry);
  const flippedBy = useStore(mover, ({ phase }) =>
    phase?.name === "moved" && phase.move.kind === "flip" && phase.move.entry === entry
      ? phase.move.step
      : null,
  );

  // A flip replaces the row and its switch, so the focus moves to the new row's switch.
  useEffect(() => {
    if (flippedBy === null || document.activeElement !== document.body) return;
    const buttons = [...(group.current?.querySelectorAll<HTMLElement>("button:enabled") ?? [])];
    // The list shows a new row only once it has measured it.
    const frame = requestAnimationFrame(() =>
      requestAnimationFrame(() =>
        buttons.at(flippedBy > 0 ? -1 : 0)?.focus({ preventScroll: true }),
      ),
    );
    return () => cancelAnimationFrame(frame);
  }, [flippedBy]);

  function flip(step: 1 | -1) {
    const topOf = (element?: Element | null) => element?.getBoundingClientRect().top ?? 0;
    const top = topOf(group.current) - topOf(group.current?.closest("section"));
    const sibling = entries[index + step];
    if (sibling) void mover.start({ kind: "flip", entry: sibling, step, top });
  }

  return (
    <fieldset
      ref={group}
      className={classes(styles.switch, row.kind === "user" && styles.ofUser)}
      aria-label={t.version(index + 1, entries.length)}
    >
      <IconButton
        size="small"
        label={t.previous}
        icon={<ChevronLeft />}
        disabled={!online || index === 0}
        onClick={() => flip(-1)}
      />
      {index + 1} / {entries.length}
      <IconButton
        size="small"
        label={t.next}
        icon={<ChevronRight />}
        disabled={!online || index === entries.length - 1}
        onClick={() => flip(1)}
      />
    </fieldset>
  );
}
