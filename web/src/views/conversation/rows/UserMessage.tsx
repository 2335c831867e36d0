import { CornerDownRight, FileText } from "lucide-react";
import type { TextFile } from "../../../api/types";
import { Badge } from "../../../components/Badge";
import { Button } from "../../../components/Button";
import { classes } from "../../../components/classes";
import type { UserRow } from "../../../state/rows";
import type { Session } from "../../../state/session";
import { Fold } from "../Fold";
import { Output } from "../Output";
import { Pictures } from "../Pictures";
import { useStrings } from "../strings";
import { useFold } from "../useFold";
import { MessageActions } from "./MessageActions";
import type { RowProps } from "./RowView";
import styles from "./rows.module.css";

const FIRST_LINES = 20;
const FIRST_CHARACTERS = 2_000;

export function UserMessage({ session, row }: RowProps<UserRow>) {
  const t = useStrings();
  const { text, images, files, delivery } = row.data;
  const { open, onToggle } = useFold(session, row.key);
  const beginning = text.slice(0, FIRST_CHARACTERS).split("\n", FIRST_LINES).join("\n");
  const isLong = beginning.length < text.trimEnd().length;
  return (
    <div className={classes(styles.message, styles.user)}>
      {delivery === "steer" && (
        <Badge tone="accent">
          <CornerDownRight />
          {t.steered}
        </Badge>
      )}
      <div className={styles.bubble}>
        {text && <p>{isLong && !open ? `${beginning}…` : text}</p>}
        {isLong && (
          <Button variant="ghost" size="small" aria-expanded={open} onClick={onToggle}>
            {open ? t.showLess : t.showMore}
          </Button>
        )}
        <Pictures images={images} />
        {files.map((file, index) => {
          const id = `${row.key}.file.${index}`;
          return <AttachedFile key={id} session={session} id={id} file={file} />;
        })}
      </div>
      <MessageActions session={session} row={row} />
    </div>
  );
}

function AttachedFile({ session, id, file }: { session: Session; id: string; file: TextFile }) {
  const t = useStrings();
  return (
    <Fold {...useFold(session, id)} icon={<FileText />} title={t.file} subject={file.name}>
      <Output text={file.text} />
    </Fold>
  );
}
