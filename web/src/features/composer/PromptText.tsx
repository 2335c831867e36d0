import { type KeyboardEvent, type RefObject, useState } from "react";
import { flushSync } from "react-dom";
import { IS_TOUCH } from "../../components/device";
import { isComposing } from "../../components/keys";
import { OptionList } from "../../components/OptionList";
import { useOptionCursor } from "../../components/useOptionCursor";
import { completed, isPlainlyMeant, type Suggestion, triggerAt } from "./completion";
import styles from "./PromptBox.module.css";
import { useStrings } from "./strings";
import { type Destination, useSuggestions } from "./useSuggestions";

/** Ctrl or Cmd with Enter asks to `steer`. */
export type Sending = "queue" | "steer";

interface PromptTextProps {
  to: Destination;
  ref: RefObject<HTMLTextAreaElement | null>;
  text: string;
  placeholder?: string;
  onChange(text: string): void;
  onEnter(sending: Sending): void;
  /** By default, "Message". */
  label?: string;
  onPasteFiles?(files: File[]): void;
  /** Only while no suggestions are open, which Escape closes first. */
  onEscape?(): void;
}

/** A field that grows with its text, and completes paths and commands. */
export function PromptText(props: PromptTextProps) {
  const { ref, text, placeholder, onChange, onEnter, onPasteFiles } = props;
  const t = useStrings();
  /** Null while nothing should be suggested: from Escape, a blur or a selection to the next edit. */
  const [caret, setCaret] = useState<number | null>(null);
  const trigger = caret === null || caret > text.length ? null : triggerAt(text, caret);
  const { suggestions, stale } = useSuggestions(trigger, props.to);
  const [first] = suggestions;
  const cursor = useOptionCursor(
    suggestions.length,
    suggestions,
    trigger && first && isPlainlyMeant(trigger, first) ? 0 : -1,
  );

  function accept({ word }: Suggestion) {
    if (!trigger) return;
    const next = completed(text, trigger, word);
    flushSync(() => {
      onChange(next.text);
      setCaret(null);
    });
    ref.current?.setSelectionRange(next.caret, next.caret);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (isComposing(event) || event.shiftKey || cursor.move(event)) return;
    const suggestion = suggestions[cursor.active];
    const steers = event.ctrlKey || event.metaKey;
    const isUnfinished = suggestion && trigger && suggestion.word !== trigger.sign + trigger.query;
    const breaksLine = IS_TOUCH && !steers && !isUnfinished;
    if (event.key === "Escape") {
      if (first || props.onEscape) event.preventDefault();
      if (first) setCaret(null);
      else props.onEscape?.();
    } else if (event.key === "Tab" && first) {
      event.preventDefault();
      if (!stale) accept(suggestion ?? first);
    } else if (event.key === "Enter" && !breaksLine) {
      event.preventDefault();
      if (event.repeat) return;
      if (!isUnfinished || steers) {
        setCaret(null);
        onEnter(steers ? "steer" : "queue");
      } else if (!stale) {
        accept(suggestion);
      }
    }
  }

  return (
    <>
      <OptionList
        className={styles.suggestions}
        label={trigger?.sign === "/" ? t.commands : t.files}
        options={suggestions}
        cursor={cursor}
        onPick={accept}
      />
      <div className={styles.text} data-text={text}>
        <textarea
          ref={ref}
          rows={1}
          dir="auto"
          enterKeyHint={IS_TOUCH ? "enter" : "send"}
          aria-label={props.label ?? t.message}
          placeholder={placeholder}
          value={text}
          {...cursor.fieldProps}
          onChange={({ target }) => {
            onChange(target.value);
            setCaret(target.selectionEnd);
          }}
          onSelect={({ currentTarget: { selectionStart, selectionEnd } }) =>
            setCaret((old) =>
              old !== null && selectionStart === selectionEnd ? selectionEnd : null,
            )
          }
          onBlur={() => setCaret(null)}
          onKeyDown={onKeyDown}
          onPaste={(event) => {
            const { files, types } = event.clipboardData;
            // Office programs add a picture of whatever text is copied from them.
            const isRichText = types.includes("text/plain") && types.includes("text/html");
            if (files.length === 0 || isRichText || !onPasteFiles) return;
            event.preventDefault();
            onPasteFiles([...files]);
          }}
        />
      </div>
    </>
  );
}
