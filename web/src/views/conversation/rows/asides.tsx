/** Rows for what is neither said nor done. */
import { Info, Puzzle, Scissors, StickyNote } from "lucide-react";
import type { ReactNode } from "react";
import { Notice } from "../../../components/Notice";
import type { NoteRow, TrimmedRow, UnknownRow, UserRow, WarningRow } from "../../../state/rows";
import { Fold } from "../Fold";
import { formatJson } from "../format";
import { Output } from "../Output";
import { Pictures } from "../Pictures";
import { useStrings } from "../strings";
import { useFold } from "../useFold";
import type { RowProps } from "./RowView";
import styles from "./rows.module.css";

const GLIMPSE = 200;

interface AsideProps extends RowProps {
  icon: ReactNode;
  title: string;
  /** By default, the beginning of the text. */
  subject?: string;
  text: string;
  children?: ReactNode;
}

/** A folded row of plain text. */
export function Aside({ session, row, subject, text, children, ...line }: AsideProps) {
  return (
    <Fold {...useFold(session, row.key)} {...line} subject={subject ?? text.slice(0, GLIMPSE)}>
      <Output text={text} />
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
  return <Aside {...props} icon={<StickyNote />} title={t.note} subject={topic} text={text} />;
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
