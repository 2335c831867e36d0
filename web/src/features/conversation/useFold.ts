import { useStore } from "../../state";
import type { Session } from "../../state/session";
import { memoryOf } from "./viewMemory";

/** The `open` and `onToggle` of a `Fold`, remembered for as long as the session is in memory. */
export function useFold(session: Session, id: string) {
  const memory = memoryOf(session);
  const open = useStore(memory.opened, (opened) => opened.has(id));
  return { open, onToggle: () => memory.toggle(id) };
}
