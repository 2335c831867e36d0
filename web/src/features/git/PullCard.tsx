import { ExternalLink, GitPullRequestCreate, Send } from "lucide-react";
import { useCallback, useState } from "react";
import type { GitStatus, Pull, PullStatus, PushTarget } from "../../api/types";
import { ActionButton } from "../../components/ActionButton";
import { Answered } from "../../components/Answered";
import { Badge } from "../../components/Badge";
import { Button, LinkButton } from "../../components/Button";
import { Card, Detail } from "../../components/Cards";
import { Checkbox, TextField, VERBATIM } from "../../components/Field";
import { Notice } from "../../components/Notice";
import { RelativeTime } from "../../components/RelativeTime";
import { useAction } from "../../components/useAction";
import { call, useOnline } from "../../state";
import type { Session } from "../../state/session";
import { UnknownForge } from "./AddForge";
import { DraftDialog } from "./DraftDialog";
import styles from "./git.module.css";
import { gitChanged, useGitQuery } from "./status";
import { useStrings } from "./strings";

const FORGE_MS = 30_000;

const TONES = {
  open: "success",
  merged: "accent",
  closed: "neutral",
  pending: "neutral",
  passed: "success",
  failed: "danger",
  skipped: "neutral",
  approved: "success",
  "changes-requested": "attention",
} as const;

interface PullCardProps {
  session: Session;
  status: GitStatus;
  target: PushTarget;
}

export function PullCard({ session, status, target }: PullCardProps) {
  const t = useStrings();
  const sessionId = session.id;
  const online = useOnline();
  const fetch = useCallback(() => call("pull.get", { sessionId }), [sessionId]);
  const query = useGitQuery(session, fetch, FORGE_MS);
  const [opening, setOpening] = useState<PullStatus | null>(null);
  const pull = query.value?.pull;
  return (
    <Card
      title={t.pullRequest}
      badge={
        pull && (
          <Badge tone={TONES[pull.state]}>
            {pull.draft && pull.state === "open" ? t.isDraft : t.states[pull.state]}
          </Badge>
        )
      }
    >
      <Answered query={query}>
        {(found) => (
          <>
            {found.unknownHost && <UnknownForge host={found.unknownHost} onAdded={query.reload} />}
            {!found.unknownHost && !found.pull && (
              <Detail>
                {found.repository ? (found.canOpen ? t.noPull : t.onBase(found.base)) : t.noForge}
              </Detail>
            )}
            {found.pull && <PullDetail sessionId={sessionId} pull={found.pull} found={found} />}
            {found.canOpen && (
              <div className={styles.actions}>
                <Button
                  size="small"
                  icon={<GitPullRequestCreate />}
                  disabled={!online}
                  onClick={() => setOpening(found)}
                >
                  {t.openEllipsis}
                </Button>
              </div>
            )}
          </>
        )}
      </Answered>
      {opening && (
        <OpenDialog
          session={session}
          status={status}
          target={target}
          found={opening}
          onClose={() => setOpening(null)}
        />
      )}
    </Card>
  );
}

function OpenDialog(props: PullCardProps & { found: PullStatus; onClose(): void }) {
  const { status, target, found, onClose } = props;
  const t = useStrings();
  const sessionId = props.session.id;
  const [base, setBase] = useState(found.base);
  const [draft, setDraft] = useState(false);

  function open(text: string, skipHooks: boolean) {
    const [title = "", ...rest] = text.split("\n");
    const body = rest.join("\n").trim();
    const { revision } = target;
    return call("pull.open", { sessionId, title, body, base, draft, revision, skipHooks });
  }

  return (
    <DraftDialog
      title={t.openIn(found.repository)}
      label={t.pullText}
      hint={t.pullTextHint}
      submitLabel={t.pushAndOpen}
      draft={{ sessionId, kind: "pull" }}
      onSubmit={open}
      onClose={onClose}
    >
      <TextField
        {...VERBATIM}
        label={t.base}
        value={base}
        onChange={(event) => setBase(event.target.value)}
      />
      <Checkbox label={t.asDraft} checked={draft} onChange={setDraft} />
      <Detail>{`${t.toPush(target.ahead)}: ${t.pushTarget(target.branch, target.url)}`}</Detail>
      {status.fileCount > 0 && <Notice tone="attention">{t.staysBehind(status.fileCount)}</Notice>}
    </DraftDialog>
  );
}

interface PullDetailProps {
  sessionId: string;
  pull: Pull;
  found: PullStatus;
}

/** All that the forge sends is shown as plain text. */
function PullDetail({ sessionId, pull, found: { checks, comments, following } }: PullDetailProps) {
  const t = useStrings();
  const { run } = useAction();
  const unsent = comments.filter(({ sent, verdict }) => !sent && verdict !== "approved");
  return (
    <>
      <div className={styles.line}>
        <div>
          #{pull.number} {pull.title}
          <small>{t.into(pull.base)}</small>
        </div>
        <ForgeLink url={pull.url} label={t.onForge(`#${pull.number}`)} />
      </div>
      <h4 className={styles.subheading}>{t.checks}</h4>
      {checks.length === 0 && <Detail>{t.noChecks}</Detail>}
      {checks.map(({ id, name, state, summary, url, sent }) => (
        <div key={id} className={styles.line}>
          <div>
            {name} <Badge tone={TONES[state]}>{t.states[state]}</Badge>
            <small>{summary}</small>
          </div>
          {state === "failed" && (
            <SendButton sessionId={sessionId} ids={[id]} label={sent ? t.sendAgain : t.sendLog} />
          )}
          <ForgeLink url={url} label={t.onForge(name)} />
        </div>
      ))}
      <h4 className={styles.subheading}>{t.comments}</h4>
      {comments.length === 0 && <Detail>{t.noComments}</Detail>}
      {comments.map(({ id, author, text, time, path, line, verdict, sent }) => (
        <article key={id} className={styles.comment}>
          <div>
            <strong>{author}</strong>
            {verdict && <Badge tone={TONES[verdict]}>{t.states[verdict]}</Badge>}
            {sent && <Badge>{t.sent}</Badge>}
            <RelativeTime time={time} />
          </div>
          {path && <code>{line ? `${path}:${line}` : path}</code>}
          <p>{text}</p>
        </article>
      ))}
      {unsent.length > 0 && (
        <div className={styles.actions}>
          <SendButton
            sessionId={sessionId}
            ids={unsent.map(({ id }) => id)}
            label={t.sendComments(unsent.length)}
          />
        </div>
      )}
      {pull.state === "open" && (
        <Checkbox
          label={t.follow}
          hint={t.followHint}
          checked={following}
          onChange={(on) => run(() => call("pull.follow", { sessionId, on }).then(gitChanged))}
        />
      )}
    </>
  );
}

function SendButton({ label, ...payload }: { sessionId: string; ids: string[]; label: string }) {
  return (
    <ActionButton
      size="small"
      icon={<Send />}
      action={() => call("pull.send", payload).then(gitChanged)}
    >
      {label}
    </ActionButton>
  );
}

function ForgeLink({ url, label }: { url: string; label: string }) {
  if (!url) return null;
  return (
    <LinkButton
      className={styles.link}
      variant="ghost"
      size="small"
      href={url}
      target="_blank"
      rel="noreferrer"
      aria-label={label}
      title={label}
    >
      <ExternalLink />
    </LinkButton>
  );
}
