import type { ToolResult } from "../../../api/types";
import { defineStrings } from "../../../i18n";
import styles from "./Findings.module.css";
import { type Source, searchFindings } from "./searchFindings";

const useStrings = defineStrings(
  {
    sources: "Sources",
    sourceCount: (count: number) => (count === 1 ? "1 source" : `${count} sources`),
    newErrors: "New errors",
  },
  {
    sources: "来源",
    sourceCount: (count: number) => `${count} 个来源`,
    newErrors: "有新错误",
  },
);

/** What the folded row says of a search's sources, or of the errors that an edit brought. */
export function FindingsFact({ result }: { result: ToolResult | undefined }) {
  const t = useStrings();
  const count = searchFindings(result).sources.length;
  if (count) return <span>{t.sourceCount(count)}</span>;
  const hasErrors = result?.change && /^New errors, from /m.test(result.text);
  return hasErrors ? <span className={styles.errors}>{t.newErrors}</span> : null;
}

/** A page chooses its own title, so its address is always shown. Nothing is loaded from it. */
export function Sources({ sources }: { sources: Source[] }) {
  const t = useStrings();
  return (
    <ol className={styles.sources} aria-label={t.sources}>
      {sources.map(({ title, url, excerpt }) => (
        <li key={url}>
          <a href={url} target="_blank" rel="noopener noreferrer">
            {title}
          </a>
          <div className={styles.address}>{url}</div>
          {excerpt && <div>{excerpt}</div>}
        </li>
      ))}
    </ol>
  );
}
