/** What follows the finished rows: the reply under way, and what the session is doing. */

import { MessageSquare, TriangleAlert } from "lucide-react";
import { useMemo } from "react";
import { EmptyState } from "../../components/EmptyState";
import { lazyPart } from "../../components/lazyPart";
import { Markdown } from "../../components/markdown/Markdown";
import { Notice } from "../../components/Notice";
import { SessionLink } from "../../components/SessionLink";
import { Spinner } from "../../components/Spinner";
import { useStore } from "../../state";
import type { Row } from "../../state/rows";
import type { Session, SessionSnapshot } from "../../state/session";
import { holdsUpWork } from "../../state/summary";
import { AskCard } from "../asks";
import { correctLinks, useServers } from "../network";
import styles from "./LiveParts.module.css";
import { Reasoning } from "./rows/Reply";
import rowStyles from "./rows/rows.module.css";
import { ResumeButton } from "./rows/TurnEnd";
import { useStrings } from "./strings";

const WaitCard = lazyPart(() => import("./WaitCard"));

export type LivePart = "reasoning" | "text" | "status";

/** Changes when a draft begins or ends, not as it grows. */
export function useLiveParts(session: Session): readonly LivePart[] {
  const thinks = useStore(session.drafts, (drafts) => drafts.reasoning !== "");
  const speaks = useStore(session.drafts, (drafts) => drafts.text !== "");
  return useMemo(() => {
    const parts: LivePart[] = [];
    if (thinks) parts.push("reasoning");
    if (speaks) parts.push("text");
    return [...parts, "status"];
  }, [thinks, speaks]);
}

export function LivePartView({ session, part }: { session: Session; part: LivePart }) {
  switch (part) {
    case "reasoning":
      return <DraftReasoning session={session} />;
    case "text":
      return <DraftText session={session} />;
    case "status":
      return <Status session={session} />;
  }
}

function DraftReasoning({ session }: { session: Session }) {
  const text = useStore(session.drafts, (drafts) => drafts.reasoning);
  const streaming = useStore(session.drafts, (drafts) => drafts.text === "");
  const head = useStore(session, ({ entries }) => entries.at(-1)?.seq);
  return <Reasoning session={session} after={head} text={text} streaming={streaming} />;
}

function DraftText({ session }: { session: Session }) {
  const text = useStore(session.drafts, (drafts) => drafts.text);
  const servers = useServers(session);
  return <Markdown className={rowStyles.prose} text={correctLinks(text, servers)} streaming />;
}

function Status({ session }: { session: Session }) {
  const t = useStrings();
  const { summary, rows } = useStore(session);
  const activity = useStore(session.drafts, (drafts) => drafts.activity);
  const doing = useStore(session, doingOf);
  const startupError = useStore(session, untoldStartupError);
  if (!summary) return null;
  const { startup, asks, status } = summary;
  return (
    <div className={styles.status}>
      {rows.length === 0 && status === "idle" && !startup.error && (
        <EmptyState icon={<MessageSquare />} title={t.empty} text={t.emptyHint} />
      )}
      {startupError && (
        <Notice
          tone="danger"
          icon={<TriangleAlert />}
          action={startup.retryable && <ResumeButton session={session} label={t.retry} />}
        >
          {startupError}
        </Notice>
      )}
      {asks
        .filter(({ callId }) => !rows.some((row) => isOpenCall(row) && row.call.id === callId))
        .map((ask) => (
          <AskCard key={ask.askId} ask={ask} />
        ))}
      {summary.wait && (
        <WaitCard sessionId={session.id} wait={summary.wait} stopped={summary.stopped} />
      )}
      <p className={styles.doing} role="status">
        {doing && <Spinner decorative />}
        {doing === "waiting" ? (
          <Awaited session={session} />
        ) : (
          doing && (activity || t.doing[doing])
        )}
      </p>
    </div>
  );
}

/** The sessions and scripts whose results are owed to this one. */
function Awaited({ session }: { session: Session }) {
  const t = useStrings();
  const { summary, tasks } = useStore(session);
  const sessionIds = [...new Set(summary?.waitingOn)];
  const scripts = tasks.filter(({ attached, state }) => attached && state === "running");
  if (sessionIds.length + scripts.length === 0) return t.doing.waiting;
  return (
    <span className={styles.awaited}>
      {t.waitingFor}
      {sessionIds.map((id) => (
        <SessionLink key={id} sessionId={id} />
      ))}
      {scripts.map(({ taskId, script, command }) => (
        <code key={taskId}>{script ?? command}</code>
      ))}
    </span>
  );
}

function isOpenCall(row: Row): row is Row & { kind: "tool" } {
  return row.kind === "tool" && !row.result;
}

/** Null if the latest turn failed with this error, since that turn's row shows it with Retry. */
function untoldStartupError({ summary, entries }: SessionSnapshot): string | null {
  const cause = summary?.startup.error;
  if (!cause) return null;
  const latest = entries.findLast((entry) => entry.type === "turn/end");
  return latest?.data.error?.message.includes(cause) ? null : cause;
}

/** What the session is doing, or null where a row or a card already says so. */
function doingOf({ summary, rows, entries }: SessionSnapshot) {
  if (!summary || summary.status === "idle" || summary.asks.some(holdsUpWork)) return null;
  if (summary.wait) return null;
  if (summary.status === "waiting_for_children") return "waiting";
  const start = entries.findLast((entry) => entry.type === "turn/start");
  if (start?.data.purpose === "compact") return "compacting";
  const last = rows.at(-1);
  return last && isOpenCall(last) ? null : "working";
}
