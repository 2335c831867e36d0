import { useMemo, useState } from "react";
import { Button } from "./Button";
import { classes } from "./classes";
import styles from "./Diff.module.css";
import { type DiffLine, diffLines } from "./diffLines";
import { useStrings } from "./strings";

const FIRST_LINES = 200;
const SIGNS = { added: "+", removed: "−", context: "", heading: "" };
const FILE_HEADING = /^(---|\+\+\+) /;

interface DiffProps {
  diff: string;
  /** False where the lines' places in their file are not known. */
  numbered?: boolean;
}

/** One file's unified diff, without its name. Lines wrap, so nothing hides off a phone's edge. */
export function Diff({ diff, numbered = true }: DiffProps) {
  const t = useStrings();
  const [whole, setWhole] = useState(false);
  const lines = useMemo(() => {
    const isHidden = ({ kind, text }: DiffLine) =>
      kind === "heading" && (!numbered || FILE_HEADING.test(text));
    return diffLines(diff).filter((line) => !isHidden(line));
  }, [diff, numbered]);
  const shown = whole ? lines : lines.slice(0, FIRST_LINES);
  return (
    <figure
      className={classes(styles.diff, !numbered && styles.unnumbered)}
      aria-label={t.diff}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
      tabIndex={0}
    >
      {shown.map((line) => (
        <div key={line.index} className={classes(styles.line, styles[line.kind])}>
          {numbered && <span className={styles.number}>{line.number}</span>}
          <span className={styles.sign}>{SIGNS[line.kind]}</span>
          <code>{line.text}</code>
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
