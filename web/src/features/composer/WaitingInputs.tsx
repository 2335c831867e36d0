import { CornerDownRight, Pencil, X } from "lucide-react";
import { useEffect, useState } from "react";
import type { Input } from "../../api/types";
import { Badge } from "../../components/Badge";
import { Button, IconButton } from "../../components/Button";
import { TextArea } from "../../components/Field";
import { handleEditorKey } from "../../components/keys";
import { useAction } from "../../components/useAction";
import { useHasLasted } from "../../components/useHasLasted";
import { call, useOnline, useStore } from "../../state";
import type { Session } from "../../state/session";
import styles from "./Composer.module.css";
import { addToComposer, focusComposer } from "./drafts";
import { MessageRow } from "./MessageRow";
import { useStrings } from "./strings";

interface Edit {
  input: Input;
  text: string;
}

/** The session's inbox: what is queued, steering or held. */
export function WaitingInputs({ session }: { session: Session }) {
  const t = useStrings();
  const inbox = useStore(session, (snapshot) => snapshot.inbox);
  const held = useStore(session, (snapshot) => snapshot.summary?.stopped ?? false);
  const [edit, setEdit] = useState<Edit | null>(null);
  const isOvertaken = edit !== null && !inbox.some(({ inputId }) => inputId === edit.input.inputId);

  // The agent may read an input while it is being edited. The new words are kept.
  useEffect(() => {
    if (!isOvertaken) return;
    if (edit.text !== edit.input.text) addToComposer(session.id, edit.text);
    setEdit(null);
  }, [isOvertaken, edit, session]);

  // An idle session's input passes through the inbox too, for a moment.
  if (!useHasLasted(inbox.length > 0)) return null;
  return (
    <ul className={styles.rows} aria-label={t.waiting}>
      {inbox.map((input) =>
        input.inputId === edit?.input.inputId ? (
          <InputEditor key={input.inputId} sessionId={session.id} edit={edit} onChange={setEdit} />
        ) : (
          <InputRow
            key={input.inputId}
            sessionId={session.id}
            input={input}
            held={held}
            onEdit={edit ? undefined : () => setEdit({ input, text: input.text })}
          />
        ),
      )}
    </ul>
  );
}

interface InputRowProps {
  sessionId: string;
  input: Input;
  held: boolean;
  onEdit?(): void;
}

function InputRow({ sessionId, input, held, onEdit }: InputRowProps) {
  const t = useStrings();
  const { busy, run } = useAction();
  const disabled = !useOnline() || busy;
  const { inputId, delivery, text, images, files, sender } = input;
  const badge = held ? (
    <Badge tone="attention">{t.heldBadge}</Badge>
  ) : (
    <Badge tone={delivery === "steer" ? "accent" : "neutral"}>{t.deliveries[delivery]}</Badge>
  );
  return (
    <MessageRow
      badge={badge}
      text={text}
      attachments={[...images, ...files]}
      note={sender && t.from(sender.title)}
    >
      {delivery === "queue" && !held && (
        <IconButton
          size="small"
          label={t.steer}
          icon={<CornerDownRight />}
          disabled={disabled}
          onClick={() => run(() => call("inbox.steer", { sessionId, inputId }))}
        />
      )}
      <IconButton
        size="small"
        label={t.edit}
        icon={<Pencil />}
        disabled={disabled || !onEdit}
        onClick={onEdit}
      />
      <IconButton
        size="small"
        label={t.remove}
        icon={<X />}
        disabled={disabled}
        onClick={() => run(() => call("inbox.remove", { sessionId, inputId }))}
      />
    </MessageRow>
  );
}

interface InputEditorProps {
  sessionId: string;
  edit: Edit;
  onChange(edit: Edit | null): void;
}

function InputEditor({ sessionId, edit: { input, text }, onChange }: InputEditorProps) {
  const t = useStrings();
  const { busy, run } = useAction();
  const canSave = useOnline() && !busy;

  function close() {
    onChange(null);
    focusComposer(sessionId);
  }

  async function save() {
    if (!canSave) return;
    if (await run(() => call("inbox.edit", { sessionId, inputId: input.inputId, text }))) close();
  }

  return (
    <li className={styles.editor}>
      <TextArea
        label={t.editMessage}
        hideLabel
        autoFocus
        rows={3}
        value={text}
        onFocus={({ target }) => target.setSelectionRange(text.length, text.length)}
        onChange={(event) => onChange({ input, text: event.target.value })}
        onKeyDown={(event) => handleEditorKey(event, { confirm: save, cancel: close })}
      />
      <div>
        <Button size="small" variant="ghost" onClick={close}>
          {t.cancel}
        </Button>
        <Button size="small" variant="primary" disabled={!canSave} onClick={save}>
          {t.save}
        </Button>
      </div>
    </li>
  );
}
