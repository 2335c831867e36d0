import { useMemo, useState } from "react";
import { Button } from "./Button";
import { classes } from "./classes";
import styles from "./Diff.module.css";
import { diffLines } from "./diffLines";
import { useStrings } from "./strings";

const FIRST_LINES = 200;
const SIGNS = { added: "+", removed: "−", context: "", heading: "" };
const FILE_HEADING = /^(---|\+\+\+) /;

/** One file's unified diff, without its name. Lines wrap, so nothing hides off a phone's edge. */
export function Diff({ diff, className }: { diff: string; className?: string }) {
  const t = useStrings();
  const [whole, setWhole] = useState(false);
  const lines = useMemo(
    () =>
      diffLines(diff).filter(({ kind, text }) => kind !== "heading" || !FILE_HEADING.test(text)),
    [diff],
  );
  const shown = whole ? lines : lines.slice(0, FIRST_LINES);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
    <figure className={classes(styles.diff, className)} aria-label={t.diff} tabIndex={0}>
      {shown.map(({ index, kind, text, number }) => (
        <div key={index} className={classes(styles.line, styles[kind])}>
          <span className={styles.number}>{number}</span>
          <span className={styles.sign}>{SIGNS[kind]}</span>
          <code>{text}</code>
        </div>
      ))}
      {shown.length < lines.length && (
        <Button variant="ghost" size="small" onClick={() => setWhole(true)}>
          {t.showAll(lines.length)}
        </Button>
      )}
    </figure>
  );
}
