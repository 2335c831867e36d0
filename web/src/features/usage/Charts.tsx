import { useState } from "react";
import type { UsageRow } from "../../api/types";
import { useLocale } from "../../i18n";
import { dateOf } from "./days";
import { type Measure, scaleOf } from "./measures";
import styles from "./UsagePage.module.css";

interface ChartProps {
  title: string;
  rows: UsageRow[];
  measure: Measure;
}

/** A column for each day. The caption gives the figure of the one that is pointed at. */
export function DayChart({ title, rows, measure }: ChartProps) {
  const locale = useLocale();
  const [pointed, setPointed] = useState<string>();
  const scale = scaleOf(rows, measure);
  const dayOf = (row?: UsageRow) =>
    row && dateOf(row.name).toLocaleDateString(locale, { month: "short", day: "numeric" });
  const describe = (row: UsageRow) => `${dayOf(row)}: ${measure.text(row)}`;
  const shown = rows.find((row) => row.name === pointed) ?? rows.at(-1);
  return (
    <section className={styles.chart} aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span>{shown && describe(shown)}</span>
      </header>
      <ol className={styles.days}>
        {rows.map((row) => (
          <li
            key={row.name}
            data-shown={row === shown || undefined}
            data-unpriced={row.unpricedTokens > 0 || undefined}
            onPointerEnter={() => setPointed(row.name)}
          >
            <span className="visually-hidden">{describe(row)}</span>
            <div style={{ height: scale(row) }} />
          </li>
        ))}
      </ol>
      <footer aria-hidden>
        <span>{dayOf(rows[0])}</span>
        <span>{dayOf(rows.at(-1))}</span>
      </footer>
    </section>
  );
}

/** A bar for each folder or model, the longest first. */
export function Ranking({ title, rows, measure }: ChartProps) {
  const scale = scaleOf(rows, measure);
  const ranked = [...rows].sort((one, other) => measure.size(other) - measure.size(one));
  return (
    <section className={styles.chart} aria-label={title}>
      <h2>{title}</h2>
      <ol className={styles.ranking}>
        {ranked.map((row) => (
          <li key={row.name}>
            <span className={styles.name}>{row.name}</span>
            <span>{measure.text(row)}</span>
            <div style={{ width: scale(row) }} />
          </li>
        ))}
      </ol>
    </section>
  );
}
