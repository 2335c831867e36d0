import { ArrowDownToLine, ArrowUpFromLine, GitMerge, RefreshCw } from "lucide-react";
import { type ReactNode, useState } from "react";
import { messageOf } from "../../api/errors";
import type { GitStatus } from "../../api/types";
import { Button, IconButton } from "../../components/Button";
import { Card, Detail } from "../../components/Cards";
import { Notice } from "../../components/Notice";
import { undoably } from "../../components/undo";
import { useHostText } from "../../i18n/hostText";
import { call, callUndoably, useOnline, useStore } from "../../state";
import { openPanel } from "../../state/panel";
import type { Session } from "../../state/session";
import { isHookRefusal } from "./DraftDialog";
import { useChipStrings } from "./GitChip";
import styles from "./git.module.css";
import { gitChanged } from "./status";
import { useStrings } from "./strings";

/** No branch can have this name, so no source is taken for it. */
const PUSH = ":push";

export function BranchCard({ session, status }: { session: Session; status: GitStatus }) {
  const t = useStrings();
  const { detached } = useChipStrings();
  const translate = useHostText();
  const sessionId = session.id;
  const online = useOnline();
  const atWork = useStore(session, ({ summary }) => summary?.status !== "idle");
  const hasWorktree = useStore(session, ({ summary }) => Boolean(summary?.worktree));
  const [running, setRunning] = useState<string | null>(null);
  const [failure, setFailure] = useState<{ name: string; head: string; error: unknown }>();
  const { operation, push, head } = status;
  const conflicts = status.files.filter(({ change }) => change === "conflicted").length;

  /** The props of a button that does one thing at a time, and shows its failure in this card. */
  function action(name: string, work: () => Promise<unknown>, disabled = false) {
    async function onClick() {
      setRunning(name);
      setFailure(undefined);
      await work().catch((error) => setFailure({ name, head, error }));
      setRunning(null);
      gitChanged();
    }
    const busy = running === name;
    return { size: "small" as const, busy, disabled: disabled || !online || !!running, onClick };
  }

  const abort = () =>
    undoably(t.aborted, () => callUndoably("git.abort", { sessionId }), gitChanged);
  const send = (skipHooks: boolean) =>
    call("git.push", { sessionId, revision: push?.revision, skipHooks });

  return (
    <Card
      title={status.branch || detached}
      controls={
        <IconButton size="small" label={t.refresh} icon={<RefreshCw />} onClick={gitChanged} />
      }
    >
      <Detail>{head ? `${head.slice(0, 7)} ${status.subject}` : t.noCommit}</Detail>
      {(operation || conflicts > 0) && (
        <Notice tone="attention">
          {conflicts > 0 ? t.conflicts(conflicts) : t.underWay(operation)}
          <div className={styles.actions}>
            {operation === "merge" && (
              <Button {...action("abort", abort, atWork)}>{t.abort}</Button>
            )}
            {conflicts > 0 && (
              <Button
                variant="primary"
                {...action("resolve", () => call("git.resolve", { sessionId }), atWork)}
              >
                {t.resolve}
              </Button>
            )}
          </div>
        </Notice>
      )}
      {status.sources.map(({ name, ahead, behind }) => (
        <Line key={name} title={name} detail={t.standing(ahead, behind)}>
          <Button
            icon={<ArrowDownToLine />}
            aria-label={t.updateFrom(name)}
            {...action(
              name,
              () => call("git.update", { sessionId, source: name }),
              atWork || !!operation,
            )}
          >
            {t.update}
          </Button>
        </Line>
      ))}
      {push && (
        <Line title={t.toPush(push.ahead)} detail={t.pushTarget(push.branch, push.url)}>
          <Button
            icon={<ArrowUpFromLine />}
            {...action(PUSH, () => send(false), push.ahead === 0 && !push.isNew)}
          >
            {t.push}
          </Button>
        </Line>
      )}
      {failure?.head === head && (
        <Notice tone="danger">
          {translate(messageOf(failure.error))}
          {failure.name === PUSH && isHookRefusal(failure.error) && (
            <div className={styles.actions}>
              <Button {...action(PUSH, () => send(true))}>{t.pushWithoutHooks}</Button>
            </div>
          )}
        </Notice>
      )}
      {hasWorktree && (
        <div className={styles.actions}>
          <Button
            size="small"
            icon={<GitMerge />}
            onClick={() => openPanel.set({ name: "worktree" })}
          >
            {t.mergeOrSquash}
          </Button>
        </div>
      )}
    </Card>
  );
}

function Line({ title, detail, children }: { title: string; detail: string; children: ReactNode }) {
  return (
    <div className={styles.line}>
      <div>
        {title}
        <small>{detail}</small>
      </div>
      {children}
    </div>
  );
}
