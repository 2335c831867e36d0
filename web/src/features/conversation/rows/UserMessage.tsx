import { CornerDownRight } from "lucide-react";
import { Suspense } from "react";
import { Badge } from "../../../components/Badge";
import { classes } from "../../../components/classes";
import { useStore } from "../../../state";
import type { UserRow } from "../../../state/rows";
import type { RowProps } from "../../../state/session";
import { MessageEditor, moverOf } from "../../branches";
import { useStrings } from "../strings";
import { MessageActions } from "./MessageActions";
import { Abridged, Attachments } from "./messageParts";
import styles from "./rows.module.css";

export function UserMessage({ session, row }: RowProps<UserRow>) {
  const isEdited = useStore(moverOf(session), ({ editing }) => editing?.entry === row.seq);
  const bubble = <Bubble session={session} row={row} />;
  if (!isEdited) return bubble;
  return (
    <Suspense fallback={bubble}>
      <MessageEditor session={session} row={row} />
    </Suspense>
  );
}

function Bubble({ session, row }: RowProps<UserRow>) {
  const t = useStrings();
  return (
    <div className={classes(styles.message, styles.user)}>
      {row.data.delivery === "steer" && (
        <Badge tone="accent">
          <CornerDownRight />
          {t.steered}
        </Badge>
      )}
      <div className={styles.bubble}>
        <Abridged session={session} row={row}>
          {(text) => text && <p>{text}</p>}
        </Abridged>
        <Attachments session={session} row={row} />
      </div>
      <MessageActions session={session} row={row} />
    </div>
  );
}
