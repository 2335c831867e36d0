import type { CacheSnapshot } from "virtua";
import type { Session } from "../../state/session";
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

const memories = new WeakMap<Session, ViewMemory>();

export function memoryOf(session: Session): ViewMemory {
  const memory = memories.get(session) ?? new ViewMemory();
  memories.set(session, memory);
  return memory;
}
