import { useStore } from "../../state";
import type { Row } from "../../state/rows";
import type { Session } from "../../state/session";
import { AskCard } from "../asks/AskCard";
import styles from "./Conversation.module.css";

/** `entry` is the `seq` to scroll to. */
export function Conversation({ session }: { session: Session; entry?: number }) {
  const rows = useStore(session, (snapshot) => snapshot.rows);
  return (
    <div className={styles.scroller}>
      <div className={styles.column}>
        {rows.map((row) => (
          <RowView key={row.key} row={row} />
        ))}
        <Draft session={session} />
      </div>
    </div>
  );
}

function RowView({ row }: { row: Row }) {
  switch (row.kind) {
    case "user":
      return <p className={styles.bubble}>{row.data.text}</p>;
    case "text":
      return <p>{row.text}</p>;
    case "tool":
      if (row.state === "asking" && row.ask) return <AskCard ask={row.ask} />;
      return <code>{row.call.name}</code>;
    default:
      return null;
  }
}

function Draft({ session }: { session: Session }) {
  return <p>{useStore(session.drafts, (drafts) => drafts.text)}</p>;
}
