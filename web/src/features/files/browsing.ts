import type { FilePlace } from "../../components/markdown/fileLinks";
import { host } from "../../state";
import { openPanel } from "../../state/panel";
import { route, sessionIdIn } from "../../state/router";
import { Store } from "../../state/store";

interface Browsing {
  shown: FilePlace | null;
  unfolded: ReadonlySet<string>;
  /** Set until the field of quick open has taken the focus. */
  wantsField: boolean;
}

const stores = new Map<string, Store<Browsing>>();

/** Where the person is in a session's files. It outlasts the panel. */
export function browsingOf(sessionId: string): Store<Browsing> {
  const store =
    stores.get(sessionId) ??
    new Store<Browsing>({ shown: null, unfolded: new Set(), wantsField: false });
  stores.set(sessionId, store);
  return store;
}

export function readFile(sessionId: string, path: string) {
  return host.client.callUnlogged("file.read", { sessionId, path });
}

export function openFile(sessionId: string, place: FilePlace): void {
  // A new object, so that a second click reads the file again and goes back to the line.
  browsingOf(sessionId).patch({ shown: { ...place } });
  openPanel.set({ name: "files" });
}

export function quickOpen(): void {
  browsingOf(sessionIdIn(route.get()) ?? "").patch({ shown: null, wantsField: true });
  openPanel.set({ name: "files" });
}

/** Unfolds the tree down to a folder. */
export function reveal(sessionId: string, folder: string): void {
  const store = browsingOf(sessionId);
  const folders = folder.split("/").map((_, index, names) => names.slice(0, index + 1).join("/"));
  store.patch({ unfolded: new Set([...store.get().unfolded, ...folders]) });
}

export function toggleFolder(sessionId: string, folder: string): void {
  const store = browsingOf(sessionId);
  const unfolded = new Set(store.get().unfolded);
  if (!unfolded.delete(folder)) unfolded.add(folder);
  store.patch({ unfolded });
}
