export interface Readable<T> {
  readonly get: () => T;
  readonly subscribe: (listener: () => void) => () => void;
}

/** Holds an immutable snapshot, and tells its listeners when another replaces it. */
export class Store<T> implements Readable<T> {
  private readonly listeners = new Set<() => void>();

  constructor(private snapshot: T) {}

  readonly get = () => this.snapshot;

  readonly subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  set(snapshot: T): void {
    if (Object.is(snapshot, this.snapshot)) return;
    this.snapshot = snapshot;
    for (const listener of this.listeners) listener();
  }

  patch(changes: Partial<T>): void {
    this.set({ ...this.snapshot, ...changes });
  }
}
