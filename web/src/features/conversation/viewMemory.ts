import type { CacheSnapshot } from "virtua";
import { useStore } from "../../state";
import type { Session } from "../../state/session";
import { perSession } from "../../state/session";
import { Store } from "../../state/store";

interface ScrollPosition {
  /** The key of the first row. The rest holds only while that is the same. */
  first: string | undefined;
  sizes: CacheSnapshot;
  offset: number;
  following: boolean;
}

/** How the person left a conversation. It outlives rows, which go when they scroll out of view. */
class ViewMemory {
  /** The ids of the folds that are open. */
  readonly opened = new Store<ReadonlySet<string>>(new Set());
  position: ScrollPosition | undefined;

  toggle(id: string): void {
    const opened = new Set(this.opened.get());
    if (!opened.delete(id)) opened.add(id);
    this.opened.set(opened);
  }
}

export const memoryOf = perSession(() => new ViewMemory());

/** The `open` and `onToggle` of a `Fold`, remembered for as long as the session is in memory. */
export function useFold(session: Session, id: string) {
  const memory = memoryOf(session);
  const open = useStore(memory.opened, (opened) => opened.has(id));
  return { open, onToggle: () => memory.toggle(id) };
}
