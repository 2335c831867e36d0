import { Fragment, type KeyboardEvent, type ReactNode, useMemo, useState } from "react";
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
  className?: string;
  /** Makes each line's number a button, which the arrow keys reach. */
  choice?: {
    label(line: DiffLine): string;
    onChoose(line: DiffLine): void;
    below(line: DiffLine): ReactNode;
  };
}

function stepThroughLines(event: KeyboardEvent<HTMLElement>): void {
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  const buttons = [...event.currentTarget.querySelectorAll<HTMLElement>("[data-line]")];
  const index = buttons.indexOf(event.target as HTMLElement);
  if (index < 0 && event.target !== event.currentTarget) return;
  event.preventDefault();
  buttons[index + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
}

/** One file's unified diff, without its name. Lines wrap, so nothing hides off a phone's edge. */
export function Diff({ diff, className, choice }: DiffProps) {
  const t = useStrings();
  const [whole, setWhole] = useState(false);
  const lines = useMemo(
    () =>
      diffLines(diff).filter(({ kind, text }) => kind !== "heading" || !FILE_HEADING.test(text)),
    [diff],
  );
  const shown = whole ? lines : lines.slice(0, FIRST_LINES);
  return (
    <figure
      className={classes(styles.diff, className)}
      aria-label={t.diff}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
      tabIndex={0}
      onKeyDown={choice && stepThroughLines}
    >
      {shown.map((line) => (
        <Fragment key={line.index}>
          <div className={classes(styles.line, styles[line.kind])}>
            {choice && line.kind !== "heading" ? (
              <button
                type="button"
                className={classes(styles.number, styles.choose)}
                data-line={line.index}
                tabIndex={-1}
                aria-label={choice.label(line)}
                onClick={() => choice.onChoose(line)}
              >
                {line.number}
              </button>
            ) : (
              <span className={styles.number}>{line.number}</span>
            )}
            <span className={styles.sign}>{SIGNS[line.kind]}</span>
            <code>{line.text}</code>
          </div>
          {choice?.below(line)}
        </Fragment>
      ))}
      {shown.length < lines.length && (
        <Button variant="ghost" size="small" onClick={() => setWhole(true)}>
          {t.showAll(lines.length)}
        </Button>
      )}
    </figure>
  );
}
