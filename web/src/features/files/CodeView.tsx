import { type CSSProperties, useEffect, useMemo, useRef } from "react";
import type { FileContent } from "../../api/types";
import { classes } from "../../components/classes";
import { useHighlighter } from "../../components/markdown/CodeBlock";
import type { FilePlace } from "../../components/markdown/fileLinks";
import codeStyles from "../../components/markdown/syntax.module.css";
import { baseName } from "../../components/paths";
import styles from "./files.module.css";

/** Longer code stays plain, since highlighting it would hold up the page. */
const LONGEST_HIGHLIGHTED = 200_000;

/** The whole text is in the page, so that the browser can search and select it. */
export function CodeView({ file: { path, text }, place }: { file: FileContent; place: FilePlace }) {
  // A name with no dot, such as Makefile, is that of its language.
  const highlight = useHighlighter(baseName(path).split(".").at(-1)?.toLowerCase() ?? "");
  const code = useMemo(
    () => (highlight && text.length <= LONGEST_HIGHLIGHTED ? highlight(text) : text),
    [highlight, text],
  );
  const numbers = useMemo(
    () =>
      text
        .replace(/\n$/, "")
        .split("\n")
        .map((_, index) => index + 1),
    [text],
  );
  const mark = useRef<HTMLDivElement>(null);
  useEffect(() => {
    mark.current?.scrollIntoView({ block: "center", inline: "start" });
  }, [place]);

  const first = Math.min(place.line ?? 0, numbers.length);
  const last = Math.min(Math.max(place.lastLine ?? 0, first), numbers.length);
  const marked = { "--first": first, "--last": last } as CSSProperties;
  return (
    <div className={classes(styles.code, codeStyles.colours)}>
      {first > 0 && <div ref={mark} className={styles.mark} style={marked} data-line={first} />}
      <pre className={styles.numbers} aria-hidden>
        {numbers.join("\n")}
      </pre>
      <pre>
        <code>{code}</code>
      </pre>
    </div>
  );
}
