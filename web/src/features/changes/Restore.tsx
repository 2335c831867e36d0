/** Putting files back: the offer before, and the report after. */
import { TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { FileConflict, Restored } from "../../api/types";
import { Button } from "../../components/Button";
import { Dialog } from "../../components/Dialog";
import { useAction } from "../../components/useAction";
import { call, useOnline, useStore } from "../../state";
import type { Session } from "../../state/session";
import styles from "./changes.module.css";
import { useStrings } from "./strings";

const LISTED_AT_ONCE = 200;

/** The paths that a person has ticked or unticked, against what was proposed. */
export interface FileChoice {
  include: string[];
  exclude: string[];
}

type Paths = ReadonlySet<string>;
const NONE: Paths = new Set();

function toggled(paths: Paths, changed: readonly string[], isIn: boolean): Paths {
  const result = new Set(paths);
  for (const path of changed) {
    if (isIn) result.add(path);
    else result.delete(path);
  }
  return result;
}

interface RestoreOfferProps {
  preview: Restored;
  /** With null, the files stay as they are. */
  onChoose(choice: FileChoice | null): void;
  onCancel(): void;
}

export function RestoreOffer({ preview, onChoose, onCancel }: RestoreOfferProps) {
  const t = useStrings();
  const { files, conflicts } = preview;
  const [excluded, setExcluded] = useState(NONE);
  const [included, setIncluded] = useState(NONE);
  const proposed = files.map(({ path }) => path).filter((path) => !excluded.has(path));
  const count = new Set([...proposed, ...included]).size;

  // A file is in both lists if only some of its changes are doubtful.
  function include(paths: string[], isIn: boolean) {
    setIncluded(toggled(included, paths, isIn));
    if (isIn) setExcluded(toggled(excluded, paths, false));
  }
  function keep(path: string, isIn: boolean) {
    setExcluded(toggled(excluded, [path], !isIn));
    if (!isIn) setIncluded(toggled(included, [path], false));
  }

  const actions = (
    <>
      <Button autoFocus={files.length === 0} onClick={() => onChoose(null)}>
        {t.leaveFiles}
      </Button>
      <Button
        variant="primary"
        autoFocus={files.length > 0}
        disabled={count === 0}
        onClick={() => onChoose({ include: [...included], exclude: [...excluded] })}
      >
        {t.putBack(count)}
      </Button>
    </>
  );
  return (
    <Dialog title={t.offer} actions={actions} onClose={onCancel}>
      <div className={styles.offer}>
        <p className={styles.muted}>{t.offerHint}</p>
        <PathList items={files}>
          {({ path, action, merged }) => (
            <Tick
              path={path}
              note={merged && !included.has(path) ? t.merged : t.actions[action]}
              checked={!excluded.has(path)}
              onChange={(isIn) => keep(path, isIn)}
            />
          )}
        </PathList>
        <Doubtful conflicts={conflicts} included={included} onChange={include} />
        <Obstacles conflicts={conflicts.filter((it) => !it.ifIncluded)} restored={preview} />
      </div>
    </Dialog>
  );
}

interface PathListProps<Item> {
  items: readonly Item[];
  children(item: Item): ReactNode;
}

function PathList<Item extends { path: string }>({ items, children }: PathListProps<Item>) {
  const t = useStrings();
  const [count, setCount] = useState(LISTED_AT_ONCE);
  if (items.length === 0) return null;
  return (
    <ul className={styles.paths}>
      {items.slice(0, count).map((item) => (
        <li key={item.path}>{children(item)}</li>
      ))}
      {items.length > count && (
        <li>
          <Button size="small" variant="ghost" onClick={() => setCount(count + LISTED_AT_ONCE)}>
            {t.showMore(items.length - count)}
          </Button>
        </li>
      )}
    </ul>
  );
}

interface TickProps {
  path: string;
  note: string;
  checked: boolean;
  onChange(checked: boolean): void;
}

function Tick({ path, note, checked, onChange }: TickProps) {
  return (
    <label className={styles.path}>
      <input
        type="checkbox"
        checked={checked}
        onChange={({ target }) => onChange(target.checked)}
      />
      <code>{path}</code>
      <span className={styles.muted}>{note}</span>
    </label>
  );
}

interface DoubtfulProps {
  conflicts: readonly FileConflict[];
  included: Paths;
  onChange(paths: string[], isIn: boolean): void;
}

/** The changes that stay unless the person says that they are the agent's. */
function Doubtful({ conflicts, included, onChange }: DoubtfulProps) {
  const t = useStrings();
  const doubtful = conflicts.filter(({ ifIncluded }) => ifIncluded);
  if (doubtful.length === 0) return null;
  const paths = doubtful.map(({ path }) => path);
  const hasAll = paths.every((path) => included.has(path));
  return (
    <div>
      <p className={styles.outcome}>
        <strong>{t.doubtful}</strong>
        <Button size="small" onClick={() => onChange(paths, !hasAll)}>
          {hasAll ? t.includeNone : t.includeAll}
        </Button>
      </p>
      <p className={styles.muted}>{t.doubtfulHint}</p>
      <PathList items={doubtful}>
        {({ path, cause, ifIncluded }) => (
          <Tick
            path={path}
            note={cause === "shared" ? t.actions[ifIncluded ?? "overwrite"] : t.onlyCopy}
            checked={included.has(path)}
            onChange={(isIn) => onChange([path], isIn)}
          />
        )}
      </PathList>
    </div>
  );
}

interface ObstaclesProps {
  conflicts: readonly FileConflict[];
  restored: Restored;
}

function Obstacles({ conflicts, restored }: ObstaclesProps) {
  const t = useStrings();
  const touched = new Set(restored.files.map(({ path }) => path));
  return (
    <>
      {conflicts.length > 0 && (
        <div>
          <strong>{t.leftAlone}</strong>
          <PathList items={conflicts}>
            {({ path, cause, message }) => (
              <div className={styles.path}>
                <TriangleAlert className={styles.conflict} />
                <code>{path}</code>
                <span className={styles.muted}>
                  {touched.has(path) && t.inPart}
                  {t.causes[cause] ?? message}
                </span>
              </div>
            )}
          </PathList>
        </div>
      )}
      {restored.warnings.map((warning) => (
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
  interrupted?: boolean;
  /** Whether what it left can still be put back. */
  canGoOn: boolean;
}

/** What the latest restore did, with the buttons that undo it and that take what it left. */
export function RestoreReport({ session, canGoOn, ...given }: RestoreReportProps) {
  const t = useStrings();
  const online = useOnline();
  const { busy, run } = useAction();
  const isRunning = useStore(session, ({ summary }) => summary?.status === "running");
  const [included, setIncluded] = useState(NONE);
  const [later, setLater] = useState<typeof given & { of: Restored }>();
  const { restored, undo, interrupted } = later?.of === given.restored ? later : given;
  const count = restored.files.length;
  const offersRest = canGoOn && !undo && !interrupted;
  const sessionId = session.id;

  async function reverse() {
    const result = await call("changes.undoRestore", { sessionId });
    setLater({ of: given.restored, restored: result, undo: !undo });
  }

  async function goOn() {
    const result = await call("changes.restoreRest", { sessionId, include: [...included] });
    setLater({ of: given.restored, restored: result });
    setIncluded(NONE);
  }

  const button = (label: string, action: () => Promise<void>) => (
    <Button size="small" busy={busy} disabled={!online || isRunning} onClick={() => run(action)}>
      {label}
    </Button>
  );
  const outcome = undo ? t.wasUndone(count) : t.wasPutBack(count);
  return (
    <div className={styles.report}>
      {(count > 0 || interrupted) && (
        <p className={styles.outcome}>
          {interrupted ? t.interrupted : outcome}
          {interrupted && canGoOn && !undo && button(t.finish, goOn)}
          {count > 0 && button(undo ? t.redo : t.undo, reverse)}
        </p>
      )}
      {offersRest && (
        <Doubtful
          conflicts={restored.conflicts}
          included={included}
          onChange={(paths, isIn) => setIncluded(toggled(included, paths, isIn))}
        />
      )}
      {offersRest && included.size > 0 && <p>{button(t.putBack(included.size), goOn)}</p>}
      <Obstacles
        conflicts={restored.conflicts.filter(({ ifIncluded }) => !(offersRest && ifIncluded))}
        restored={restored}
      />
    </div>
  );
}
