import { CornerDownRight, Pencil, X } from "lucide-react";
import { useEffect } from "react";
import type { Input } from "../../api/types";
import { Badge } from "../../components/Badge";
import { IconButton } from "../../components/Button";
import { undoably } from "../../components/undo";
import { useAction } from "../../components/useAction";
import { useHasLasted } from "../../components/useHasLasted";
import { call, callUndoably, useOnline, useStore } from "../../state";
import { useKept } from "../../state/kept";
import type { Session } from "../../state/session";
import styles from "./Composer.module.css";
import { addToComposer, focusComposer } from "./drafts";
import { MessageRow } from "./MessageRow";
import { PromptEditor } from "./PromptEditor";
import { useStrings } from "./strings";

interface Edit {
  inputId: string;
  original: string;
  text: string;
}

/** The session's inbox: what is queued, steering or held. */
export function WaitingInputs({ session }: { session: Session }) {
  const t = useStrings();
  const inbox = useStore(session, (snapshot) => snapshot.inbox);
  const held = useStore(session, (snapshot) => snapshot.summary?.stopped ?? false);
  const [edit, setEdit] = useKept<Edit | null>(`waiting.${session.id}`, null);
  const isOvertaken = edit !== null && !inbox.some(({ inputId }) => inputId === edit.inputId);

  // The agent may read an input while it is being edited. The new words are kept.
  useEffect(() => {
    if (!isOvertaken) return;
    if (edit.text !== edit.original) addToComposer(session.id, edit.text);
    setEdit(null);
  }, [isOvertaken, edit, setEdit, session]);

  // An idle session's input passes through the inbox too, for a moment.
  if (!useHasLasted(inbox.length > 0)) return null;
  return (
    <ul className={styles.rows} aria-label={t.waiting}>
      {inbox.map((input) =>
        input.inputId === edit?.inputId ? (
          <InputEditor key={input.inputId} session={session} edit={edit} onChange={setEdit} />
        ) : (
          <InputRow
            key={input.inputId}
            sessionId={session.id}
            input={input}
            held={held || input.held}
            onEdit={
              edit
                ? undefined
                : () => setEdit({ inputId: input.inputId, original: input.text, text: input.text })
            }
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
        onClick={() =>
          run(() => undoably(t.removed, () => callUndoably("inbox.remove", { sessionId, inputId })))
        }
      />
    </MessageRow>
  );
}

interface InputEditorProps {
  session: Session;
  edit: Edit;
  onChange(edit: Edit | null): void;
}

function InputEditor({ session, edit, onChange }: InputEditorProps) {
  const t = useStrings();
  const { inputId, text } = edit;

  function close() {
    onChange(null);
    focusComposer(session.id);
  }

  return (
    <li className={styles.edited}>
      <PromptEditor
        session={session}
        label={t.editMessage}
        text={text}
        saveLabel={t.save}
        disabled={!useOnline()}
        onChange={(changed) => onChange({ ...edit, text: changed })}
        onSave={() => call("inbox.edit", { sessionId: session.id, inputId, text }).then(close)}
        onClose={close}
      />
    </li>
  );
}
