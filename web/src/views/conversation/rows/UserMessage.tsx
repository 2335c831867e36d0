import { CornerDownRight, FileText } from "lucide-react";
import { lazy, Suspense } from "react";
import type { TextFile } from "../../../api/types";
import { Badge } from "../../../components/Badge";
import { Button } from "../../../components/Button";
import { classes } from "../../../components/classes";
import { useStore } from "../../../state";
import type { UserRow } from "../../../state/rows";
import type { Session } from "../../../state/session";
import { moverOf } from "../../branches/mover";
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

const MessageEditor = lazy(() => import("../../branches/MessageEditor"));

/** What shows of a long text until it is opened. Null for one that is short enough. */
export function beginningOf(text: string): string | null {
  const beginning = text.slice(0, FIRST_CHARACTERS).split("\n", FIRST_LINES).join("\n");
  return beginning.length < text.trimEnd().length ? `${beginning}…` : null;
}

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
  const { text, images, files, delivery } = row.data;
  const { open, onToggle } = useFold(session, row.key);
  const beginning = beginningOf(text);
  return (
    <div className={classes(styles.message, styles.user)}>
      {delivery === "steer" && (
        <Badge tone="accent">
          <CornerDownRight />
          {t.steered}
        </Badge>
      )}
      <div className={styles.bubble}>
        {text && <p>{open ? text : (beginning ?? text)}</p>}
        {beginning !== null && (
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

export function AttachedFile({
  session,
  id,
  file,
}: {
  session: Session;
  id: string;
  file: TextFile;
}) {
  const t = useStrings();
  return (
    <Fold {...useFold(session, id)} icon={<FileText />} title={t.file} subject={file.name}>
      <Output text={file.text} />
    </Fold>
  );
}
