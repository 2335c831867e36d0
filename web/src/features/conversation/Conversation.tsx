import { ArrowDown } from "lucide-react";
import { useMemo } from "react";
import { Virtualizer } from "virtua";
import { Button } from "../../components/Button";
import { classes } from "../../components/classes";
import { showError } from "../../components/Toast";
import { useOnline, useStore } from "../../state";
import type { Row } from "../../state/rows";
import type { Session } from "../../state/session";
import {
  ForkOrigin,
  MoveStatus,
  moverOf,
  SiblingSwitch,
  useScrollAfterMove,
  useSiblings,
} from "../branches";
import styles from "./Conversation.module.css";
import { BeforeFirstPaint, useHasPainted } from "./firstPaint";
import { type LivePart, LivePartView, useLiveParts } from "./LiveParts";
import { RowView } from "./rows/RowView";
import { useStrings } from "./strings";
import { useScrolling } from "./useScrolling";
import { useScrollToEntry } from "./useScrollToEntry";

/** The space above the first row. It never changes, so nothing moves when the history ends. */
const TOP_PX = 48;
const TYPICAL_ROW_PX = 64;
const MOUNTED_BEYOND_VIEW_PX = 200;
const LOAD_OLDER_WITHIN_PX = 600;

/** `entry` is the `seq` to scroll to. */
export function Conversation({ session, entry }: { session: Session; entry?: number }) {
  return (
    <>
      <ForkOrigin session={session} />
      <RowList session={session} entry={entry} />
      <MoveStatus session={session} />
    </>
  );
}

function RowList({ session, entry }: { session: Session; entry?: number }) {
  const t = useStrings();
  const online = useOnline();
  const rows = useStore(session, (snapshot) => snapshot.rows);
  const liveParts = useLiveParts(session);
  // A finished reply takes the index of its draft, and with it the height that was measured.
  const items = useMemo(() => [...rows, ...liveParts], [rows, liveParts]);
  const asking = useMemo(() => indexesOfAsks(rows), [rows]);
  const edited = useStore(moverOf(session), ({ editing }) => editing?.entry);
  const editing = edited ? rows.findIndex(({ seq }) => seq === edited) : -1;
  const scrolling = useScrolling(session, rows[0]?.key);
  useScrollToEntry(session, entry, scrolling.showRow);
  useScrollAfterMove(session, scrolling);
  const siblingsByRow = useSiblings(session, rows);
  const hasPainted = useHasPainted();

  function loadOlderIfNear() {
    const offset = scrolling.scroller.current?.scrollTop ?? Infinity;
    if (online && offset < LOAD_OLDER_WITHIN_PX) session.loadOlder().catch(showError);
  }

  function renderItem(item: Row | LivePart) {
    if (typeof item === "string") {
      return (
        <div key={item} className={styles.item}>
          <LivePartView session={session} part={item} />
        </div>
      );
    }
    const siblings = siblingsByRow.get(item.key);
    return (
      <div
        key={item.key}
        className={classes(styles.item, item.seq === entry && styles.found)}
        data-entry={item.seq}
      >
        {siblings && <SiblingSwitch session={session} row={item} siblings={siblings} />}
        <RowView session={session} row={item} />
      </div>
    );
  }

  return (
    <div className={styles.frame}>
      <section
        ref={scrolling.scroller}
        className={styles.scroller}
        aria-label={t.conversation}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
        tabIndex={0}
      >
        <div className={styles.top} style={{ height: TOP_PX }}>
          <OlderButton session={session} />
        </div>
        <BeforeFirstPaint value={!hasPainted}>
          <Virtualizer
            {...scrolling.listProps}
            data={items}
            startMargin={TOP_PX}
            itemSize={TYPICAL_ROW_PX}
            bufferSize={hasPainted ? MOUNTED_BEYOND_VIEW_PX : 0}
            keepMounted={editing < 0 ? asking : [...asking, editing]}
            onResize={scrolling.onResize}
            onScroll={() => {
              scrolling.onScroll();
              loadOlderIfNear();
            }}
          >
            {renderItem}
          </Virtualizer>
        </BeforeFirstPaint>
      </section>
      {!scrolling.following && (
        <Button
          className={classes(styles.latest, asking.length > 0 && styles.waiting)}
          size="small"
          icon={<ArrowDown />}
          onClick={scrolling.showBottom}
        >
          {asking.length > 0 ? t.toAsk : t.toLatest}
        </Button>
      )}
    </div>
  );
}

/** These rows stay mounted out of view, so that a field in one keeps the focus. */
function indexesOfAsks(rows: readonly Row[]): number[] {
  return rows.flatMap((row, index) => (row.kind === "tool" && row.state === "asking" ? index : []));
}

function OlderButton({ session }: { session: Session }) {
  const t = useStrings();
  const online = useOnline();
  const hasOlder = useStore(session, (snapshot) => snapshot.hasOlder);
  const loading = useStore(session, (snapshot) => snapshot.loadingOlder);
  if (!hasOlder) return null;
  return (
    <Button
      variant="ghost"
      size="small"
      busy={loading}
      disabled={!online}
      onClick={() => session.loadOlder().catch(showError)}
    >
      {t.older}
    </Button>
  );
}
