/** Puts `item` in place of the one with the same `key`, or else at the end. */
export function upsert<T>(items: readonly T[], item: T, key: keyof T): T[] {
  const index = items.findIndex((other) => other[key] === item[key]);
  return index < 0 ? [...items, item] : items.with(index, item);
}
