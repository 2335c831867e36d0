import { Check } from "lucide-react";
import { type ReactNode, useMemo, useRef, useState } from "react";
import { type ChangeData, getChangeKey } from "react-diff-view";
import type { DiffLine } from "../../../components/diffLines";
import { useKept } from "../../../state/kept";
import { addToComposer, PromptEditor } from "../../composer";
import { anchorOf, findLine, type LineAnchor } from "./anchors";
import { useReview } from "./context";
import { numberOf } from "./layout";
import styles from "./review.module.css";
import { useStrings } from "./strings";

const LONGEST_QUOTE = 300;
const KINDS = { insert: "added", delete: "removed", normal: "context" } as const;

interface Comments {
  start(line: ChangeData): void;
  /** What goes below a line, by the library's key of it. */
  widgets: Record<string, ReactNode>;
  /** The comment that is being written, if its line is hidden or gone. */
  adrift: ReactNode;
}

/** Comments on the lines of a file. Each stays with its line's text, wherever edits move that. */
export function useComments(
  path: string,
  all: readonly ChangeData[],
  shown: readonly ChangeData[],
): Comments {
  const t = useStrings();
  const { session } = useReview();
  const key = `comment.${session.id}.${path}`;
  const [draft, setDraft] = useKept<{ anchor: LineAnchor; text: string } | null>(key, null);
  const [sent, setSent] = useState<readonly LineAnchor[]>([]);
  // The editor remounts when its line moves or scrolls back in, and refocuses only if it had focus.
  const hasFocus = useRef(false);
  const lines = useMemo(() => all.map(asDiffLine), [all]);

  function add(line: DiffLine, text: string) {
    const place = `${path}:${line.number}${line.kind === "removed" ? ` ${t.removedLine}` : ""}`;
    const quote = line.text.trim().slice(0, LONGEST_QUOTE);
    addToComposer(session.id, `${place}\n> ${quote}\n${text.trim()}`);
    setSent([...sent, anchorOf(lines, line)]);
    setDraft(null);
  }

  const widgets: Comments["widgets"] = {};
  for (const anchor of sent) {
    const change = all[findLine(lines, anchor)?.index ?? -1];
    if (!change) continue;
    widgets[getChangeKey(change)] = (
      <p className={styles.commented} role="status">
        <Check />
        {t.inComposer}
      </p>
    );
  }

  let adrift: ReactNode;
  if (draft) {
    const line = findLine(lines, draft.anchor);
    const change = line && all[line.index];
    const isPlaced = change && shown.includes(change);
    const editor = (
      // biome-ignore lint/a11y/noStaticElementInteractions: it only observes the editor's focus
      <div
        className={styles.comment}
        onFocus={() => (hasFocus.current = true)}
        onBlur={() => (hasFocus.current = false)}
      >
        {!isPlaced && (
          <p className={styles.note}>
            {line ? t.commentOn(line.number ?? 0) : t.lineIsGone}{" "}
            <code>{draft.anchor.line.text}</code>
          </p>
        )}
        <PromptEditor
          session={session}
          label={t.comment}
          text={draft.text}
          saveLabel={t.addComment}
          disabled={!draft.text.trim()}
          takesFocus={hasFocus.current}
          onChange={(text) => setDraft({ ...draft, text })}
          onSave={() => add(line ?? draft.anchor.line, draft.text)}
          onClose={() => setDraft(null)}
        />
      </div>
    );
    if (isPlaced) widgets[getChangeKey(change)] = editor;
    else adrift = editor;
  }

  function start(change: ChangeData) {
    const line = lines[all.indexOf(change)];
    hasFocus.current = true;
    if (line) setDraft({ anchor: anchorOf(lines, line), text: draft?.text ?? "" });
  }

  return { start, widgets, adrift };
}

function asDiffLine(change: ChangeData, index: number): DiffLine {
  return { index, kind: KINDS[change.type], text: change.content, number: numberOf(change) };
}
