import { useState } from "react";
import { Checkbox } from "../../components/Field";
import { useOnline, useStore } from "../../state";
import type { UserRow } from "../../state/rows";
import type { RowProps } from "../../state/session";
import { focusComposer, PromptEditor } from "../composer";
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

  function cancel() {
    mover.patch({ editing: null, phase: null });
    focusComposer(session.id);
  }

  return (
    <div className={styles.editor}>
      <PromptEditor
        session={session}
        label={t.editedMessage}
        text={text}
        saveLabel={t.goOn.edit}
        disabled={!canSend}
        busy={working}
        onChange={(changed) => mover.patch({ editing: { entry: row.seq, text: changed } })}
        onSave={() =>
          mover.start({ kind: "edit", entry: row.seq, text, keepAttachments, summarise })
        }
        onClose={cancel}
      >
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
      </PromptEditor>
      <small className={styles.hint}>{t.editHint}</small>
    </div>
  );
}
