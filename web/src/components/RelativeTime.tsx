import { useLocale } from "../i18n";
import { Store } from "../state/store";
import { useStore } from "../state/useStore";
import { useStrings } from "./strings";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

const clock = new Store(Date.now());
setInterval(() => clock.set(Date.now()), MINUTE / 2);

/** "5m ago", kept current; a date once it is a week old. */
export function RelativeTime({ time, className }: { time: number; className?: string }) {
  const t = useStrings();
  const locale = useLocale();
  const text = useStore(clock, (now) =>
    now - time < MINUTE ? t.justNow : describe(time, now - time, locale),
  );
  return (
    <time
      className={className}
      dateTime={new Date(time).toISOString()}
      title={formatsOf(locale).full.format(time)}
    >
      {text}
    </time>
  );
}

function describe(time: number, age: number, locale: string): string {
  const { relative, date } = formatsOf(locale);
  if (age < HOUR) return relative.format(-Math.floor(age / MINUTE), "minute");
  if (age < DAY) return relative.format(-Math.floor(age / HOUR), "hour");
  if (age < 7 * DAY) return relative.format(-Math.floor(age / DAY), "day");
  return date.format(time);
}

interface Formats {
  relative: Intl.RelativeTimeFormat;
  date: Intl.DateTimeFormat;
  full: Intl.DateTimeFormat;
}

/** Making a format is slow enough to matter in a long list. */
const formats: Record<string, Formats> = {};

function formatsOf(locale: string): Formats {
  formats[locale] ??= {
    relative: new Intl.RelativeTimeFormat(locale, { style: "narrow" }),
    date: new Intl.DateTimeFormat(locale, { month: "short", day: "numeric" }),
    full: new Intl.DateTimeFormat(locale, { dateStyle: "medium", timeStyle: "short" }),
  };
  return formats[locale];
}
