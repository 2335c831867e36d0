import type { UsageRow } from "../../api/types";

const NOTHING = {
  usage: { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, cost: 0 },
  unpricedTokens: 0,
};

/** As the host names a day, in the browser's time zone. */
function dayName(date: Date): string {
  const parts = [date.getFullYear(), date.getMonth() + 1, date.getDate()];
  return parts.map((part) => String(part).padStart(2, "0")).join("-");
}

export function dateOf(day: string): Date {
  return new Date(`${day}T00:00`);
}

export function daysAgo(count: number, today = new Date()): string {
  return dayName(new Date(today.getFullYear(), today.getMonth(), today.getDate() - count));
}

/** A row for each day from `first` to `last`, also for those on which nothing was used. */
export function everyDay(rows: UsageRow[], first: string, last: string): UsageRow[] {
  const byName = new Map(rows.map((row) => [row.name, row]));
  const days: UsageRow[] = [];
  for (let name = first; name <= last; name = daysAgo(-1, dateOf(name))) {
    days.push(byName.get(name) ?? { name, ...NOTHING });
  }
  return days;
}
