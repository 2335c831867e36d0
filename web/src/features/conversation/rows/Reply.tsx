import { Brain, CircleSlash } from "lucide-react";
import { Badge } from "../../../components/Badge";
import { Fold } from "../../../components/Fold";
import { Markdown } from "../../../components/markdown/Markdown";
import type { ProseRow } from "../../../state/rows";
import type { RowProps, Session } from "../../../state/session";
import { correctLinks, useServers } from "../../network";
import { useStrings } from "../strings";
import { useFold } from "../viewMemory";
import { MessageActions } from "./MessageActions";
import styles from "./rows.module.css";

export function Reply({ session, row }: RowProps<ProseRow>) {
  const servers = useServers(session);
  return (
    <div className={styles.message}>
      <Markdown className={styles.prose} text={correctLinks(row.text, servers)} />
      <StopMark row={row} />
      {row.last && <MessageActions session={session} row={row} />}
    </div>
  );
}

/** Says why a reply ended before the model had finished. */
export function StopMark({ row: { last, message } }: { row: ProseRow }) {
  const t = useStrings();
  if (!last || message.stop === "end" || message.stop === "pause") return null;
  return (
    <Badge>
      <CircleSlash />
      {t.stop[message.stop]}
    </Badge>
  );
}

interface ReasoningProps {
  session: Session;
  /** The entry before it. A draft knows that too, so an opened one stays open when it is done. */
  after: number | undefined;
  text: string;
  streaming?: boolean;
}

export function Reasoning({ session, after, text, streaming }: ReasoningProps) {
  const t = useStrings();
  const fold = useFold(session, `reasoning.${after}`);
  return (
    <Fold
      {...fold}
      icon={<Brain />}
      title={streaming ? t.thinking : t.reasoning}
      subject={!fold.open && streaming && latestLine(text)}
    >
      <Markdown className={styles.reasoning} text={text} streaming={streaming} />
    </Fold>
  );
}

function latestLine(text: string): string {
  const written = text.trimEnd();
  return written.slice(written.lastIndexOf("\n") + 1).replaceAll("**", "");
}
