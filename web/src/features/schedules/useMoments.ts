import { useMemo } from "react";
import { useLocale } from "../../i18n";

/** Writes a time with its weekday, by the browser's clock. */
export function useMoments(): (time: number) => string {
  const locale = useLocale();
  return useMemo(
    () =>
      new Intl.DateTimeFormat(locale, {
        weekday: "short",
        month: "short",
        day: "numeric",
        hour: "numeric",
        minute: "2-digit",
      }).format,
    [locale],
  );
}
