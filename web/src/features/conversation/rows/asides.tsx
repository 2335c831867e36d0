/** Rows for entries that are neither messages nor tool calls. */

import {
  Bot,
  Database,
  GitBranch,
  Info,
  Puzzle,
  Scissors,
  StickyNote,
  Target,
  TriangleAlert,
} from "lucide-react";
import type { ReactNode } from "react";
import { Fold } from "../../../components/Fold";
import { formatJson } from "../../../components/format";
import { Markdown } from "../../../components/markdown/Markdown";
import { Notice } from "../../../components/Notice";
import { Output } from "../../../components/Output";
import type {
  AgentRow,
  GoalCheckRow,
  NoteRow,
  NoticeRow,
  StateRow,
  TrimmedRow,
  UnknownRow,
  UserRow,
  WarningRow,
} from "../../../state/rows";
import type { RowProps } from "../../../state/session";
import { titleOf } from "../../agents";
import { Pictures } from "../Pictures";
import { useStrings } from "../strings";
import { useFold } from "../viewMemory";
import styles from "./rows.module.css";

const GLIMPSE = 200;

interface AsideProps extends RowProps {
  icon: ReactNode;
  title: string;
  /** By default, the beginning of the text. */
  subject?: string;
  text: string;
  facts?: ReactNode;
  children?: ReactNode;
}

/** A folded row of plain text. */
export function Aside({ session, row, subject, text, children, ...line }: AsideProps) {
  return (
    <Fold {...useFold(session, row.key)} {...line} subject={subject ?? text.slice(0, GLIMPSE)}>
      <Output text={text} printed={row.kind === "goal-check"} />
      {children}
    </Fold>
  );
}

export function Injected(props: RowProps<UserRow>) {
  const t = useStrings();
  const { text, files, images } = props.row.data;
  const whole = [text, ...files.map((file) => `${file.name}:\n${file.text}`)].join("\n\n");
  return (
    <Aside {...props} icon={<StickyNote />} title={t.context} text={whole}>
      <Pictures images={images} />
    </Aside>
  );
}

export function Note(props: RowProps<NoteRow>) {
  const t = useStrings();
  const { topic, text } = props.row.data;
  if (topic === "branch") return <CarriedSummary {...props} />;
  return <Aside {...props} icon={<StickyNote />} title={t.note} subject={topic} text={text} />;
}

function CarriedSummary({ session, row }: RowProps<NoteRow>) {
  const t = useStrings();
  // Its first paragraph tells the model what it is.
  const summary = row.data.text.replace(/^.*\n\n/, "");
  return (
    <Fold
      {...useFold(session, row.key)}
      icon={<GitBranch />}
      title={t.carried}
      subject={summary.slice(0, GLIMPSE)}
    >
      <Markdown className={styles.reasoning} text={summary} />
    </Fold>
  );
}

export function GoalCheck(props: RowProps<GoalCheckRow>) {
  const t = useStrings();
  const { command, passed, output } = props.row.data;
  const facts = (
    <span className={passed ? styles.passed : styles.failed}>
      {passed ? t.passed : t.notPassed}
    </span>
  );
  return (
    <Aside
      {...props}
      icon={<Target />}
      title={t.goalCheck}
      subject={command}
      facts={facts}
      text={`$ ${command}\n${output}`}
    />
  );
}

export function AgentStart({ row }: { row: AgentRow }) {
  const t = useStrings();
  const { agent, version, history, login } = row.data;
  const name = [titleOf(agent), version].filter(Boolean).join(" ");
  return (
    <p className={styles.remark}>
      <Bot />
      {[t.agentStarted[history](name), login].filter(Boolean).join(" · ")}
    </p>
  );
}

export function ExtensionState(props: RowProps<StateRow>) {
  const t = useStrings();
  const { name, value } = props.row.data;
  return (
    <Aside
      {...props}
      icon={<Database />}
      title={t.extensionState}
      subject={name}
      text={formatJson(value)}
    />
  );
}

export function ExtensionNotice({ row }: { row: NoticeRow }) {
  const { extension, level, text } = row.data;
  return (
    <Notice
      className={styles.notice}
      tone={level === "error" ? "danger" : "neutral"}
      icon={level === "info" ? <Puzzle /> : <TriangleAlert />}
    >
      <strong>{extension}</strong> {text}
    </Notice>
  );
}

export function Trimmed(props: RowProps<TrimmedRow>) {
  const t = useStrings();
  const { drop, cause } = props.row.data;
  return <Aside {...props} icon={<Scissors />} title={t.trimmed[drop]} text={cause} />;
}

export function Unknown(props: RowProps<UnknownRow>) {
  const t = useStrings();
  const { type, data } = props.row.event;
  return (
    <Aside {...props} icon={<Puzzle />} title={t.event} subject={type} text={formatJson(data)} />
  );
}

export function Warning({ row }: { row: WarningRow }) {
  return (
    <Notice className={styles.notice} icon={<Info />}>
      {row.data.text}
    </Notice>
  );
}
