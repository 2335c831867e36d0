import {
  FileCog,
  FilePen,
  FileSearch,
  Globe,
  ListChecks,
  MessageCircleQuestion,
  Terminal,
  Wrench,
} from "lucide-react";
import { useId, useRef, useState } from "react";
import { messageOf } from "../../api/errors";
import type { AnswersInit, Ask, DecisionInit } from "../../api/types";
import { RelativeTime } from "../../components/RelativeTime";
import { useUntitled } from "../../components/strings";
import { showError } from "../../components/Toast";
import { useHostText } from "../../i18n/hostText";
import { host, respond, useOnline, useStore } from "../../state";
import { keep } from "../../state/kept";
import { hrefOf, route, sessionIdIn } from "../../state/router";
import { lineageOf } from "../../state/summary";
import { AcceptanceForm } from "./AcceptanceForm";
import { ApprovalForm } from "./ApprovalForm";
import styles from "./AskCard.module.css";
import { focusAfter } from "./focusAfter";
import { PlanForm } from "./PlanForm";
import { QuestionsForm } from "./QuestionsForm";
import { useStrings } from "./strings";

const ICONS = {
  command: <Terminal />,
  edit: <FilePen />,
  fetch: <Globe />,
  connect: <Globe />,
  read: <FileSearch />,
  accept: <FileCog />,
  plan: <ListChecks />,
  tool: <Wrench />,
  question: <MessageCircleQuestion />,
};

/**
 * A pending ask, answerable in place. Outside its own session's page, it names who asks.
 * Give it the ask's id as its `key`.
 */
export default function AskCard({ ask }: { ask: Ask }) {
  const t = useStrings();
  const { askId, sessionId, request } = ask;
  const translate = useHostText();
  const titleId = useId();
  const card = useRef<HTMLDivElement>(null);
  const isAtHome = useStore(route, (at) => sessionIdIn(at) === sessionId);
  const cwd = useStore(host.list, ({ byId }) => byId.get(sessionId)?.cwd);
  const [answered, setAnswered] = useState(false);
  const [error, setError] = useState<string | null>(null);
  const disabled = !useOnline() || answered;
  const subject = request.kind === "question" ? request.kind : request.action;
  const tool = request.kind === "approval" ? request.tool : "";
  const title = subject === "tool" ? t.useTool(tool) : t.titles[subject];

  /** After an answer the card stays disabled, until the stream takes it away. */
  async function answer(value: DecisionInit | AnswersInit) {
    focusAfter(card.current);
    setAnswered(true);
    setError(null);
    try {
      if (!(await respond(askId, value))) showError(t.tooLate);
      keep(`ask.${askId}`, null);
    } catch (refusal) {
      setError(messageOf(refusal));
      setAnswered(false);
      card.current?.focus();
    }
  }

  const form = { askId, disabled, onAnswer: answer };
  return (
    // biome-ignore lint/a11y/useSemanticElements: a fieldset cannot shrink to a phone's width
    <div
      ref={card}
      data-ask
      tabIndex={-1}
      className={styles.card}
      role="group"
      aria-labelledby={titleId}
    >
      {!isAtHome && <Asker ask={ask} />}
      <p id={titleId} className={styles.title}>
        {ICONS[subject]}
        {title}
      </p>
      {request.kind === "question" ? (
        <QuestionsForm {...form} questions={request.questions} />
      ) : request.action === "accept" ? (
        <AcceptanceForm {...form} approval={request} />
      ) : request.action === "plan" ? (
        <PlanForm {...form} approval={request} />
      ) : (
        <ApprovalForm {...form} approval={request} cwd={cwd} />
      )}
      {error && (
        <p className={styles.error} role="alert">
          {translate(error)}
        </p>
      )}
    </div>
  );
}

function Asker({ ask: { sessionId, askedAt } }: { ask: Ask }) {
  const t = useStrings();
  const untitled = useUntitled();
  const byId = useStore(host.list, (list) => list.byId);
  const [asker, ...ancestors] = lineageOf(sessionId, byId);
  const root = ancestors.at(-1);
  const folder = asker?.cwd.split("/").at(-1);
  return (
    <div className={styles.asker}>
      <a href={hrefOf({ page: "session", sessionId })}>
        <span>{asker?.title || untitled}</span>
      </a>
      <small title={asker?.cwd}>{root ? t.under(root.title || untitled) : folder}</small>
      <RelativeTime time={askedAt} />
    </div>
  );
}
