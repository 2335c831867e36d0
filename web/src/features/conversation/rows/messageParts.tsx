/** What a person's message and a received one have in common. */
import { FileText } from "lucide-react";
import type { ReactNode } from "react";
import type { TextFile } from "../../../api/types";
import { Button } from "../../../components/Button";
import { Fold } from "../../../components/Fold";
import { Output } from "../../../components/Output";
import type { ReceivedRow, UserRow } from "../../../state/rows";
import type { RowProps, Session } from "../../../state/session";
import { Pictures } from "../Pictures";
import { useStrings } from "../strings";
import { useFold } from "../viewMemory";

const FIRST_LINES = 20;
const FIRST_CHARACTERS = 2_000;

type MessageProps = RowProps<UserRow | ReceivedRow>;

interface AbridgedProps extends MessageProps {
  children(text: string): ReactNode;
}

/** The message's text. Of a long one only the beginning shows, until it is opened. */
export function Abridged({ session, row, children }: AbridgedProps) {
  const t = useStrings();
  const { open, onToggle } = useFold(session, row.key);
  const { text } = row.data;
  const beginning = text.slice(0, FIRST_CHARACTERS).split("\n", FIRST_LINES).join("\n");
  if (beginning.length >= text.trimEnd().length) return children(text);
  return (
    <>
      {children(open ? text : `${beginning}…`)}
      <Button variant="ghost" size="small" aria-expanded={open} onClick={onToggle}>
        {open ? t.showLess : t.showMore}
      </Button>
    </>
  );
}

export function Attachments({ session, row }: MessageProps) {
  return (
    <>
      <Pictures images={row.data.images} />
      {row.data.files.map((file, index) => {
        const id = `${row.key}.file.${index}`;
        return <AttachedFile key={id} session={session} id={id} file={file} />;
      })}
    </>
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
