import { useEffect, useRef, useState } from "react";
import { Button } from "../../components/Button";
import { IS_TOUCH } from "../../components/device";
import { Checkbox, TextArea } from "../../components/Field";
import { handleEditorKey } from "../../components/keys";
import { useOnline, useStore } from "../../state";
import type { UserRow } from "../../state/rows";
import type { RowProps } from "../../state/session";
import { focusComposer } from "../composer";
import { moverOf } from "./mover";
import { useStrings } from "./moveStrings";
import styles from "./moves.module.css";

/** In place of a message. The text stays here until the host has taken it. */
export default function MessageEditor({ session, row }: RowProps<UserRow>) {
  const t = useStrings();
  const online = useOnline();
  const mover = moverOf(session);
  const text = useStore(mover, ({ editing }) => editing?.text ?? "");
  const working = useStore(mover, ({ phase }) => phase?.name === "working");
  const [summarise, setSummarise] = useState(false);
  const [keepAttachments, setKeepAttachments] = useState(true);
  const attachments = row.data.images.length + row.data.files.length;
  const canSend = online && (text.trim() !== "" || (attachments > 0 && keepAttachments));
  const field = useRef<HTMLTextAreaElement>(null);

  useEffect(() => {
    field.current?.focus();
    field.current?.setSelectionRange(field.current.value.length, field.current.value.length);
  }, []);

  function send() {
    if (canSend)
      void mover.start({ kind: "edit", entry: row.seq, text, keepAttachments, summarise });
  }

  function cancel() {
    mover.patch({ editing: null, phase: null });
    focusComposer(session.id);
  }

  return (
    <div className={styles.editor}>
      <TextArea
        ref={field}
        label={t.editedMessage}
        hideLabel
        hint={t.editHint}
        rows={3}
        value={text}
        onChange={(event) => mover.patch({ editing: { entry: row.seq, text: event.target.value } })}
        onKeyDown={(event) =>
          handleEditorKey(event, { confirm: IS_TOUCH ? undefined : send, cancel })
        }
      />
      <div className={styles.footer}>
        <div className={styles.options}>
          <Checkbox label={t.carrySummary} checked={summarise} onChange={setSummarise} />
          {attachments > 0 && (
            <Checkbox
              label={t.keepAttachments(attachments)}
              checked={keepAttachments}
              onChange={setKeepAttachments}
            />
          )}
        </div>
        <Button onClick={cancel}>{t.cancel}</Button>
        <Button variant="primary" busy={working} disabled={!canSend} onClick={send}>
          {t.goOn.edit}
        </Button>
      </div>
    </div>
  );
}
