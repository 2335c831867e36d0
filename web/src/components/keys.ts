import type { KeyboardEvent } from "react";

/** Whether an input method owns this key. Safari clears `isComposing` before the final Enter. */
export function isComposing(event: KeyboardEvent): boolean {
  return event.nativeEvent.isComposing || event.keyCode === 229;
}
