import type { KeyboardEvent } from "react";

/** Whether an input method owns this key. Safari clears `isComposing` before the final Enter. */
export function isComposing(event: KeyboardEvent): boolean {
  return event.nativeEvent.isComposing || event.keyCode === 229;
}

interface EditorActions {
  /** Without it, Enter breaks the line as Shift+Enter does. */
  confirm?(): void;
  cancel(): void;
}

/** The keys of a text that is edited in place. They are used up, so a panel around it stays open. */
export function handleEditorKey(event: KeyboardEvent, { confirm, cancel }: EditorActions): void {
  if (isComposing(event)) return;
  const isEnter = event.key === "Enter" && !event.shiftKey;
  const action = event.key === "Escape" ? cancel : isEnter && confirm;
  if (!action) return;
  event.preventDefault();
  if (!event.repeat) action();
}
