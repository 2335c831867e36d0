import { SavedMap } from "./saved";
import { useStore } from "./useStore";

const KEPT_MS = 30 * 24 * 60 * 60_000;

const kept = new SavedMap<{ value: unknown; at: number }>("kept");

for (const [key, { at }] of kept.get()) {
  if (at < Date.now() - KEPT_MS) kept.put(key, null);
}

/**
 * Like `useState`, for what a person has half written. It survives leaving and reloading the page,
 * and is the same in every tab. Set it to null once it is sent or cancelled. Never keep a secret.
 */
export function useKept<T>(key: string, initial: T): [T, (value: T | null) => void] {
  const entry = useStore(kept, (all) => all.get(key));
  return [entry ? (entry.value as T) : initial, (value) => keep(key, value)];
}

/** `useKept` outside a component. */
export function keep(key: string, value: unknown): void {
  kept.put(key, value === null ? null : { value, at: Date.now() });
}

export function keptValue<T>(key: string): T | undefined {
  return kept.get().get(key)?.value as T | undefined;
}
