import { useMemo } from "react";
import { useLocale } from "../../i18n";

const HALF_A_YEAR = 182 * 24 * 60 * 60 * 1000;
const PARTS: Intl.DateTimeFormatOptions = {
  weekday: "short",
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
};

/** Writes a time with its weekday, and a distant one with its year, by the browser's clock. */
export function useMoments(): (time: number) => string {
  const locale = useLocale();
  return useMemo(() => {
    const near = new Intl.DateTimeFormat(locale, PARTS);
    const far = new Intl.DateTimeFormat(locale, { ...PARTS, year: "numeric" });
    return (time) => (Math.abs(time - Date.now()) < HALF_A_YEAR ? near : far).format(time);
  }, [locale]);
}
