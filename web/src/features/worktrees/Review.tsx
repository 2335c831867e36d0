import { GitMerge, RefreshCw, Trash2 } from "lucide-react";
import { useCallback, useState } from "react";
import type { WorktreeMergeResult } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Button, IconButton } from "../../components/Button";
import { Notice } from "../../components/Notice";
import { useOnChange } from "../../components/useOnChange";
import { useWorkQuery } from "../../components/useQuery";
import { useSubmit } from "../../components/useSubmit";
import { call, callUndoably, useOnline, useStore } from "../../state";
import type { Session } from "../../state/session";
import { gitChanged, SquashDialog } from "../git";
import { ChangedFiles } from "./ChangedFiles";
import { DiscardDialog } from "./DiscardDialog";
import { useStrings } from "./strings";
import styles from "./Worktrees.module.css";

/** What a worktree has changed. A merge takes what is shown here, or is refused. */
export function Review({ session, branch }: { session: Session; branch: string }) {
  const t = useStrings();
  const sessionId = session.id;
  const online = useOnline();
  const atWork = useStore(session, ({ summary }) => summary?.status !== "idle");
  const query = useWorkQuery(
    session,
    useCallback(() => call("worktree.changes", { sessionId }), [sessionId]),
  );
  const [result, setResult] = useState<WorktreeMergeResult | null>(null);
  const [tried, setTried] = useState<string>();
  const [discarding, setDiscarding] = useState(false);
  const [squashing, setSquashing] = useState(false);

  /** With a message, all the work becomes one commit. */
  async function merge(message?: string) {
    setResult(null);
    const revision = query.value?.revision;
    setTried(revision);
    const payload = { sessionId, revision, message, squash: message !== undefined };
    setResult(await call("worktree.merge", payload).finally(query.reload));
    gitChanged();
  }

  const merging = useSubmit(() => merge());
  const resolving = useSubmit(() => call("git.resolve", { sessionId }));
  const count = query.value?.files.length;
  const disabled = !online || atWork;
  // An outcome speaks of the files as they were. It goes when they, or the branch, may differ.
  useOnChange(atWork, () => setResult(null));
  const isSuccess = result?.outcome === "merged" || result?.outcome === "nothing";
  const isCurrent = isSuccess ? count === 0 : query.value?.revision === tried;

  return (
    <>
      <Answered query={query}>
        {({ files, leftOut, vanished }) => (
          <div>
            {vanished && <Notice tone="attention">{t.vanished}</Notice>}
            <div className={styles.heading}>
              <h3>{files.length > 0 ? t.files(files.length) : t.noChanges}</h3>
              <IconButton
                size="small"
                label={t.refresh}
                icon={<RefreshCw />}
                onClick={query.reload}
              />
            </div>
            <ChangedFiles files={files} />
            {leftOut.length > 0 && (
              <Notice className={styles.refusal}>
                {t.leftOut}
                <Paths paths={leftOut} />
              </Notice>
            )}
          </div>
        )}
      </Answered>
      <div className={styles.foot}>
        {merging.error && <Notice tone="danger">{merging.error}</Notice>}
        {atWork ? (
          <Notice>{t.atWork}</Notice>
        ) : (
          result && isCurrent && <MergeOutcome result={result} />
        )}
        {resolving.error && <Notice tone="danger">{resolving.error}</Notice>}
        {isCurrent && result?.outcome === "conflict" && (
          <Button busy={resolving.busy} disabled={disabled} onClick={resolving.submit}>
            {t.resolve}
          </Button>
        )}
        {query.value && <small className={styles.target}>{t.target(query.value.target)}</small>}
        <div className={styles.actions}>
          <Button
            variant="danger"
            icon={<Trash2 />}
            disabled={disabled}
            onClick={() => setDiscarding(true)}
          >
            {t.discard}
          </Button>
          <Button disabled={disabled || !count} onClick={() => setSquashing(true)}>
            {t.squash}
          </Button>
          <Button
            variant="primary"
            icon={<GitMerge />}
            busy={merging.busy}
            disabled={disabled || !count}
            onClick={merging.submit}
          >
            {t.merge}
          </Button>
        </div>
      </div>
      {squashing && (
        <SquashDialog sessionId={sessionId} onSquash={merge} onClose={() => setSquashing(false)} />
      )}
      {discarding && (
        <DiscardDialog
          branch={branch}
          unmerged={count !== 0 || Boolean(query.value?.leftOut.length)}
          onDiscard={(force) => callUndoably("worktree.discard", { sessionId, force })}
          onClose={() => setDiscarding(false)}
        />
      )}
    </>
  );
}

function MergeOutcome({ result: { outcome, files, message } }: { result: WorktreeMergeResult }) {
  const t = useStrings();
  if (outcome === "merged" || outcome === "nothing") {
    return <Notice tone="success">{t.outcomes[outcome]}</Notice>;
  }
  return (
    <Notice tone="danger" className={styles.refusal}>
      <strong>{t.outcomes[outcome]}</strong>
      {outcome !== "refused" && <Paths paths={files} />}
      <details open={outcome === "refused"}>
        <summary>{t.whatNext}</summary>
        <p className={styles.message}>{message}</p>
      </details>
    </Notice>
  );
}

function Paths({ paths }: { paths: string[] }) {
  return (
    <ul>
      {paths.map((path) => (
        <li key={path}>
          <code>{path}</code>
        </li>
      ))}
    </ul>
  );
}
