import { useSyncExternalStore } from "react";
import type { Readable } from "./store";

/**
 * Renders again when the snapshot changes, or with `select` only when that part does.
 * `select` must return a part of the snapshot or a primitive, never a new object.
 */
export function useStore<T>(store: Readable<T>): T;
export function useStore<T, Part>(store: Readable<T>, select: (snapshot: T) => Part): Part;
export function useStore<T>(store: Readable<T>, select = (snapshot: T): unknown => snapshot) {
  return useSyncExternalStore(store.subscribe, () => select(store.get()));
}
