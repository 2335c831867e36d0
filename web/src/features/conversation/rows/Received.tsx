import {
  AlarmClock,
  FileCode,
  GitPullRequest,
  MessageSquareReply,
  MessagesSquare,
  SquareTerminal,
  Target,
} from "lucide-react";
import type { Outcome } from "../../../api/types";
import { Badge, type Tone } from "../../../components/Badge";
import { Markdown } from "../../../components/markdown/Markdown";
import { Output } from "../../../components/Output";
import { RelativeTime } from "../../../components/RelativeTime";
import { SessionLink } from "../../../components/SessionLink";
import { useUntitled } from "../../../components/strings";
import type { ReceivedRow } from "../../../state/rows";
import type { RowProps } from "../../../state/session";
import { useStrings } from "../strings";
import { Aside } from "./asides";
import { Abridged, Attachments } from "./messageParts";
import styles from "./rows.module.css";

const ICONS = {
  message: <MessagesSquare />,
  reply: <MessageSquareReply />,
  script: <FileCode />,
  forge: <GitPullRequest />,
  job: <SquareTerminal />,
};
const TONES: Partial<Record<Outcome, Tone>> = { completed: "success", failed: "danger" };

/** A card that names its sender, so that it is never taken for the person's own words. */
export function Received({ session, row }: RowProps<ReceivedRow>) {
  const t = useStrings();
  const untitled = useUntitled();
  const { text } = row.data;
  const { kind, sessionId, title, outcome, error, requestId } = row.sender;
  if (kind === "goal") {
    const goal = /^Goal: (.*)/m.exec(text)?.[1];
    return (
      <Aside
        session={session}
        row={row}
        icon={<Target />}
        title={t.goalReminder}
        subject={goal}
        text={text}
      />
    );
  }
  if (kind === "wake") {
    return (
      <Aside
        session={session}
        row={row}
        icon={<AlarmClock />}
        title={t.wakeUp}
        subject={text}
        text={text}
      />
    );
  }
  return (
    <article className={styles.received}>
      <div className={styles.sender}>
        {ICONS[kind]}
        {t.from[kind]}{" "}
        {sessionId ? (
          <SessionLink sessionId={sessionId} fallback={title || untitled} />
        ) : (
          <code>{title}</code>
        )}
        {outcome && <Badge tone={TONES[outcome]}>{t.ended[outcome]}</Badge>}
        {kind === "message" && requestId && <Badge>{t.expectsReply}</Badge>}
        <RelativeTime className={styles.time} time={row.time} />
      </div>
      {error && <p className={styles.failed}>{error}</p>}
      {kind === "script" || kind === "job" || kind === "forge" ? (
        <Output text={text} printed />
      ) : (
        <Abridged session={session} row={row}>
          {(shown) => <Markdown text={shown} />}
        </Abridged>
      )}
      <Attachments session={session} row={row} />
    </article>
  );
}
