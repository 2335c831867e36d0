import { Store } from "./store";

/** A value kept in this browser and shared by its tabs. Without storage it lasts for the page. */
export class Saved<T> extends Store<T> {
  private readonly key: string;

  constructor(name: string, initial: T) {
    const key = `covey.${name}`;
    super(read(key, initial));
    this.key = key;
    globalThis.addEventListener?.("storage", (event) => {
      if (event.key === key) super.set(read(key, initial));
    });
  }

  override set(value: T): void {
    super.set(value);
    write(this.key, value);
  }
}

/** Like `Saved`, with each entry stored apart, so that two tabs never overwrite each other's. */
export class SavedMap<T> extends Store<ReadonlyMap<string, T>> {
  private readonly prefix: string;

  constructor(name: string) {
    super(new Map());
    this.prefix = `covey.${name}.`;
    for (const key of storedKeys()) this.adopt(key);
    globalThis.addEventListener?.("storage", ({ key }) => key && this.adopt(key));
  }

  /** Null removes the entry. */
  put(id: string, value: T | null): void {
    write(this.prefix + id, value);
    this.publish(id, value);
  }

  private adopt(key: string): void {
    if (key.startsWith(this.prefix)) this.publish(key.slice(this.prefix.length), read(key, null));
  }

  private publish(id: string, value: T | null): void {
    const entries = new Map(this.get());
    if (value === null) entries.delete(id);
    else entries.set(id, value);
    this.set(entries);
  }
}

function storedKeys(): string[] {
  try {
    return Object.keys(localStorage);
  } catch {
    return [];
  }
}

function write(key: string, value: unknown): void {
  try {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify(value));
  } catch {
    // Storage is full or forbidden.
  }
}

function read<T>(key: string, initial: T): T {
  try {
    return JSON.parse(localStorage.getItem(key) ?? "null") ?? initial;
  } catch {
    return initial;
  }
}
