import { useMemo } from "react";
import { CopyButton } from "../CopyButton";
import styles from "./CodeBlock.module.css";
import { onDemand } from "./onDemand";
import { useStrings } from "./strings";

/** Longer code stays plain, since highlighting it would hold up the page. */
const LONGEST_HIGHLIGHTED = { growing: 3_000, finished: 50_000 };

export const useHighlighter = onDemand(async (language) =>
  language ? (await import("./highlighter")).loadHighlighter(language) : null,
);

interface CodeBlockProps {
  code: string;
  language: string;
  /** In place of the language's name. */
  caption?: string;
  growing?: boolean;
}

export function CodeBlock({ code, language, caption, growing }: CodeBlockProps) {
  const t = useStrings();
  const highlight = useHighlighter(language);
  const fits = code.length <= LONGEST_HIGHLIGHTED[growing ? "growing" : "finished"];
  const content = useMemo(
    () => (highlight && fits ? highlight(code) : code),
    [highlight, fits, code],
  );
  return (
    <div className={styles.block}>
      <div className={styles.bar}>
        <span>{caption ?? language}</span>
        <CopyButton text={code} label={t.copyCode} />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
      <pre tabIndex={0}>
        <code>{content}</code>
      </pre>
    </div>
  );
}
