import { type ReactNode, useEffect, useRef, useState } from "react";
import { Button } from "../../components/Button";
import { useAction } from "../../components/useAction";
import { useStore } from "../../state";
import type { Session } from "../../state/session";
import { folderOf } from "../../state/summary";
import { Choice } from "./Choice";
import styles from "./Composer.module.css";
import { runCommand } from "./commands";
import { parseCommand } from "./completion";
import { addToComposer } from "./drafts";
import { focusAtEnd } from "./PromptBox";
import box from "./PromptBox.module.css";
import { PromptText } from "./PromptText";
import { useStrings } from "./strings";
import { listCommands } from "./useSuggestions";

interface PromptEditorProps {
  session: Session;
  label: string;
  text: string;
  saveLabel: string;
  disabled?: boolean;
  busy?: boolean;
  /** Whether it takes the focus when it appears, as it does by default. */
  takesFocus?: boolean;
  onChange(text: string): void;
  /** If it rejects, a toast says why. */
  onSave(): unknown;
  onClose(): void;
  /** Goes before the buttons. */
  children?: ReactNode;
}

/** Changes a message in place, with the composer's keys, completion and commands. */
export function PromptEditor(props: PromptEditorProps) {
  const { session, text, disabled, onSave, onClose } = props;
  const t = useStrings();
  const { busy, run } = useAction();
  const cwd = useStore(session, ({ summary }) => (summary ? folderOf(summary) : ""));
  const to = { sessionId: session.id, cwd };
  const field = useRef<HTMLTextAreaElement>(null);
  /** The text that was found to be a command. */
  const [command, setCommand] = useState<string>();
  useEffect(() => {
    if (props.takesFocus ?? true) focusAtEnd(field.current);
  }, []);

  function save() {
    if (disabled || busy || props.busy) return;
    void run(async () => {
      const name = parseCommand(text)?.name;
      const isCommand = name && (await listCommands(to)).some((one) => one.name === name);
      return isCommand ? setCommand(text) : onSave();
    });
  }

  async function runInstead() {
    onClose();
    if (!(await runCommand(session.id, { text, attachments: [] }))) addToComposer(session.id, text);
  }

  return (
    <div className={styles.editor}>
      <div className={`${box.box} ${box.inPlace}`}>
        <PromptText
          ref={field}
          to={to}
          label={props.label}
          text={text}
          onChange={props.onChange}
          onEnter={save}
          onEscape={onClose}
        />
      </div>
      {command === text && (
        <Choice question={t.isCommand}>
          <Button size="small" variant="primary" disabled={disabled} onClick={runInstead}>
            {t.runCommand}
          </Button>
          <Button size="small" disabled={disabled} onClick={() => run(async () => onSave())}>
            {t.sendAsMessage}
          </Button>
        </Choice>
      )}
      <div className={styles.editorFoot}>
        {props.children}
        <Button size="small" variant="ghost" onClick={onClose}>
          {t.cancel}
        </Button>
        <Button
          size="small"
          variant="primary"
          busy={busy || props.busy}
          disabled={disabled}
          onClick={save}
        >
          {props.saveLabel}
        </Button>
      </div>
    </div>
  );
}
