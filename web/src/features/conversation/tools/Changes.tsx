import type { FileChange, ToolResult } from "../../../api/types";
import { useStrings } from "../../../components/callStrings";
import { Diff } from "../../../components/Diff";
import { diffCounts } from "../../../components/diffLines";
import { LineCounts } from "../../../components/LineCounts";
import { Output } from "../../../components/Output";
import styles from "./tools.module.css";

/** The start of a result's text, which tells the model what the diffs tell a person. */
const REPORT = /^(?:(?:(?:Created|Wrote|Edited|Moved|Deleted) |\d+\||…)[^\n]*\n?)*/;
const NAMES = /^--- (.*)\n\+\+\+ (.*)\n/;
const NO_FILE = "/dev/null";

export function changesOf(result: ToolResult | undefined): FileChange[] {
  return result?.change?.diff ? [result.change, ...(result.moreChanges ?? [])] : [];
}

/** Each file that a call has changed, and then what else its result says, such as new errors. */
export function Changes({ result }: { result: ToolResult }) {
  const changes = changesOf(result);
  const remarks = result.text.replace(REPORT, "");
  return (
    <>
      {changes.map((change) => (
        <ChangedFile key={change.path} change={change} isOneOfMany={changes.length > 1} />
      ))}
      {remarks && <Output text={remarks} />}
    </>
  );
}

function ChangedFile({ change, isOneOfMany }: { change: FileChange; isOneOfMany: boolean }) {
  const t = useStrings();
  const [, before = change.path, after = change.path] = NAMES.exec(change.diff) ?? [];
  const fate = (before === NO_FILE && t.created) || (after === NO_FILE && t.deleted);
  const isMoved = !fate && before !== after && after === change.path;
  const hasLines = change.diff.includes("\n@@ ") || change.diff.startsWith("@@ ");
  return (
    <>
      <div className={styles.file}>
        <code className={styles.given}>{isMoved ? `${before} → ${after}` : change.path}</code>
        {fate && <span className={styles.silent}>{fate}</span>}
        {isOneOfMany && hasLines && <LineCounts files={[diffCounts(change.diff)]} />}
      </div>
      {hasLines && <Diff diff={change.diff} />}
    </>
  );
}
