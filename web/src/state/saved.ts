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
    try {
      localStorage.setItem(this.key, JSON.stringify(value));
    } catch {
      // Storage is full or forbidden.
    }
  }
}

function read<T>(key: string, initial: T): T {
  try {
    return JSON.parse(localStorage.getItem(key) ?? "null") ?? initial;
  } catch {
    return initial;
  }
}
