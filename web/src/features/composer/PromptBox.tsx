import { ArrowUp, Paperclip } from "lucide-react";
import { type ReactNode, type Ref, useEffect, useImperativeHandle, useRef, useState } from "react";
import { messageOf } from "../../api/errors";
import { IconButton } from "../../components/Button";
import { classes } from "../../components/classes";
import { IS_TOUCH } from "../../components/device";
import { undoably } from "../../components/undo";
import { AttachmentList } from "./AttachmentList";
import { type Attached, attach, MOST_ATTACHED_BYTES, MOST_ATTACHMENTS } from "./attachments";
import styles from "./PromptBox.module.css";
import { PromptText, type Sending } from "./PromptText";
import { isBlank, type Prompt } from "./prompt";
import { useStrings } from "./strings";
import { useFileDrop } from "./useFileDrop";
import type { Destination } from "./useSuggestions";

export interface PromptBoxHandle {
  /** Puts the caret at the end of the text. */
  focus(): void;
}

interface PromptBoxProps {
  to: Destination;
  ref?: Ref<PromptBoxHandle>;
  value: Prompt;
  /** Takes a function, as the setter of `useState` does, because files arrive late. */
  onChange(update: (prompt: Prompt) => Prompt): void;
  /** Never called while the prompt is blank, `busy` or `disabled`. It does not clear the box. */
  onSubmit(sending: Sending): void;
  placeholder?: string;
  sendLabel?: string;
  /** Stops sending. The person can still write. */
  disabled?: boolean;
  busy?: boolean;
  /** Ignored on a touch screen, where the keyboard would cover the page. */
  autoFocus?: boolean;
  /** Goes before the send button. */
  actions?: ReactNode;
  /** Goes after the paper clip: the `Pickers`. */
  children?: ReactNode;
}

/** Where a person writes a prompt. One to a page: it takes the files that are dropped anywhere. */
export function PromptBox(props: PromptBoxProps) {
  const { value, onChange, onSubmit, disabled, busy, autoFocus } = props;
  const t = useStrings();
  const field = useRef<HTMLTextAreaElement>(null);
  const chooser = useRef<HTMLInputElement>(null);
  const { add, remove, reading, problem } = useAttaching(value, onChange);
  const dragging = useFileDrop(add);
  const canSend = !(disabled || busy || reading || isBlank(value));

  useImperativeHandle(props.ref, () => ({ focus: () => focusAtEnd(field.current) }), []);
  useEffect(() => {
    // The box may come late, and a menu that was opened meanwhile would close on losing the focus.
    const isInMenu = document.activeElement?.closest("[role=menu]");
    if (autoFocus && !IS_TOUCH && !isInMenu) focusAtEnd(field.current);
  }, [autoFocus]);

  return (
    <div data-composer className={classes(styles.box, dragging && styles.dragging)}>
      <AttachmentList
        attachments={value.attachments}
        onRemove={(attached) => {
          remove(attached);
          field.current?.focus();
        }}
      />
      {problem && (
        <p className={styles.problem} role="alert">
          {problem}
        </p>
      )}
      <PromptText
        ref={field}
        text={value.text}
        placeholder={dragging ? t.dropHere : props.placeholder}
        to={props.to}
        onChange={(text) => onChange((prompt) => ({ ...prompt, text }))}
        onEnter={(sending) => canSend && onSubmit(sending)}
        onPasteFiles={add}
      />
      <div className={styles.bar}>
        <input
          ref={chooser}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            void add([...(target.files ?? [])]);
            target.value = "";
          }}
        />
        <IconButton
          label={t.attach}
          icon={<Paperclip />}
          busy={reading}
          onClick={() => chooser.current?.click()}
        />
        <div className={styles.tools}>{props.children}</div>
        {props.actions}
        <IconButton
          variant="primary"
          label={props.sendLabel ?? t.send}
          icon={<ArrowUp />}
          busy={busy}
          disabled={!canSend}
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => onSubmit("queue")}
        />
      </div>
    </div>
  );
}

export function focusAtEnd(field: HTMLTextAreaElement | null): void {
  field?.focus();
  field?.setSelectionRange(field.value.length, field.value.length);
}

function useAttaching(value: Prompt, onChange: PromptBoxProps["onChange"]) {
  const t = useStrings();
  const [readers, setReaders] = useState(0);
  /** It shows until the prompt changes. */
  const [refusal, setRefusal] = useState<{ of: Prompt; message: string } | null>(null);
  const refuse = (message: string) => setRefusal({ of: value, message });

  async function add(files: File[]) {
    const sizes = [
      ...value.attachments.map(({ bytes }) => bytes),
      ...files.map(({ size }) => size),
    ];
    if (sizes.length > MOST_ATTACHMENTS) return refuse(t.tooMany(MOST_ATTACHMENTS));
    if (sizes.reduce((sum, size) => sum + size, 0) > MOST_ATTACHED_BYTES) {
      return refuse(t.tooLarge(MOST_ATTACHED_BYTES / 1_000_000));
    }
    setReaders((count) => count + 1);
    try {
      const added = await Promise.all(files.map(attach));
      onChange((prompt) => ({ ...prompt, attachments: [...prompt.attachments, ...added] }));
    } catch (error) {
      refuse(t.unreadable(messageOf(error)));
    } finally {
      setReaders((count) => count - 1);
    }
  }

  /** The content stays in the browser for Undo, and goes when it is 30 days old. */
  function remove(attached: Attached) {
    const place = value.attachments.indexOf(attached);
    const change = (update: (all: Prompt["attachments"]) => Prompt["attachments"]) =>
      onChange((prompt) => ({ ...prompt, attachments: update(prompt.attachments) }));
    void undoably(t.detached(attached.name), () => {
      change((all) => all.filter(({ id }) => id !== attached.id));
      return () => change((all) => all.toSpliced(place, 0, attached));
    });
  }

  return { add, remove, reading: readers > 0, problem: refusal?.of === value && refusal.message };
}
