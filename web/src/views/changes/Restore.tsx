/** Putting files back: the offer before, and the report after. */
import { FileMinus, FilePen, FilePlus, TriangleAlert } from "lucide-react";
import { useState } from "react";
import type { Restored } from "../../api/types";
import { Button } from "../../components/Button";
import { Dialog } from "../../components/Dialog";
import { useAction } from "../../components/useAction";
import { call, useOnline, useStore } from "../../state";
import type { Session } from "../../state/session";
import styles from "./changes.module.css";
import { useStrings } from "./strings";

const ICONS = { create: <FilePlus />, overwrite: <FilePen />, delete: <FileMinus /> };
const MOST_LISTED = 200;

interface RestoreOfferProps {
  preview: Restored;
  onChoose(restore: boolean): void;
  onCancel(): void;
}

export function RestoreOffer({ preview, onChoose, onCancel }: RestoreOfferProps) {
  const t = useStrings();
  const { files } = preview;
  const actions = (
    <>
      <Button onClick={() => onChoose(false)}>{t.leaveFiles}</Button>
      <Button variant="primary" autoFocus onClick={() => onChoose(true)}>
        {t.putBack(files.length)}
      </Button>
    </>
  );
  return (
    <Dialog title={t.offer} actions={actions} onClose={onCancel}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a long list scrolls, so the keyboard must reach it */}
      <div className={styles.offer} tabIndex={0}>
        <p className={styles.muted}>{t.offerHint}</p>
        <ul className={styles.paths}>
          {files.slice(0, MOST_LISTED).map(({ path, action }) => (
            <li key={path}>
              {ICONS[action]}
              <code>{path}</code>
              <span className={styles.muted}>{t.actions[action]}</span>
            </li>
          ))}
          {files.length > MOST_LISTED && <li>{t.unlisted(files.length - MOST_LISTED)}</li>}
        </ul>
        <Obstacles restored={preview} />
      </div>
    </Dialog>
  );
}

function Obstacles({ restored: { conflicts, warnings } }: { restored: Restored }) {
  const t = useStrings();
  return (
    <>
      {conflicts.length > 0 && (
        <div>
          <strong>{t.leftAlone}</strong>
          <ul className={styles.paths}>
            {conflicts.slice(0, MOST_LISTED).map(({ path, cause, message }) => (
              <li key={path}>
                <TriangleAlert className={styles.conflict} />
                <code>{path}</code>
                <span className={styles.muted}>{t.causes[cause] ?? message}</span>
              </li>
            ))}
            {conflicts.length > MOST_LISTED && (
              <li>{t.unlisted(conflicts.length - MOST_LISTED)}</li>
            )}
          </ul>
        </div>
      )}
      {warnings.map((warning) => (
        <p key={warning} className={styles.muted}>
          {warning}
        </p>
      ))}
    </>
  );
}

interface RestoreReportProps {
  session: Session;
  restored: Restored;
  /** Whether it undid the restore before it. */
  undo?: boolean;
}

/** What the latest restore did, with the button that undoes it. */
export function RestoreReport({ session, restored, undo = false }: RestoreReportProps) {
  const t = useStrings();
  const online = useOnline();
  const { busy, run } = useAction();
  const isRunning = useStore(session, ({ summary }) => summary?.status === "running");
  const [undone, setUndone] = useState<{ of: Restored; restored: Restored; undo: boolean }>();
  const shown = undone?.of === restored ? undone : { restored, undo };
  const count = shown.restored.files.length;

  async function reverse() {
    const result = await call("changes.undoRestore", { sessionId: session.id });
    setUndone({ of: restored, restored: result, undo: !shown.undo });
  }

  return (
    <div className={styles.report}>
      {count > 0 && (
        <p className={styles.outcome}>
          {shown.undo ? t.wasUndone(count) : t.wasPutBack(count)}
          <Button
            size="small"
            busy={busy}
            disabled={!online || isRunning}
            onClick={() => run(reverse)}
          >
            {shown.undo ? t.redo : t.undo}
          </Button>
        </p>
      )}
      <Obstacles restored={shown.restored} />
    </div>
  );
}
