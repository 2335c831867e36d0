import { type CSSProperties, type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import { type ChangeData, Diff, type DiffType, type GutterOptions } from "react-diff-view";
import { useReview } from "./context";
import { numberOf, type ParsedDiff } from "./layout";
import styles from "./review.module.css";
import { useStrings } from "./strings";
import { type Colours, tokensOf } from "./tokens";

/** How far beyond the screen lines are drawn. */
const MARGIN = "600px";

interface LinesProps {
  lines: ChangeData[];
  diff: ParsedDiff;
  type: DiffType;
  colours: Colours | undefined;
  widgets: Record<string, ReactNode>;
  /** Drawn without waiting to come near the screen. */
  isEager: boolean;
  onComment(line: ChangeData): void;
}

/** A piece of a hunk. Until it comes near the screen, it is only an empty box of its height. */
export function Lines({ isEager, ...props }: LinesProps) {
  const { isSplit } = useReview();
  const box = useRef<HTMLDivElement>(null);
  const [isNear, setNear] = useState(isEager);
  useEffect(() => {
    if (!box.current) return;
    const observer = new IntersectionObserver(
      (entries) => entries.some(({ isIntersecting }) => isIntersecting) && setNear(true),
      { root: box.current.closest(`.${styles.scroller}`), rootMargin: MARGIN },
    );
    observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  if (isNear) return <Table {...props} />;
  const sharesRow = (line: ChangeData) =>
    isSplit && line.type === "insert" && props.diff.partners.has(line);
  const rows = props.lines.filter((line) => !sharesRow(line)).length;
  return <div ref={box} className={styles.space} style={{ "--rows": rows } as CSSProperties} />;
}

function Table({ lines, diff, type, colours, widgets, onComment }: Omit<LinesProps, "isEager">) {
  const t = useStrings();
  const { isSplit } = useReview();
  const tokens = useMemo(() => tokensOf(lines, diff.partners, colours), [lines, diff, colours]);
  const hunks = useMemo(
    () => [{ content: "", oldStart: 0, oldLines: 0, newStart: 0, newLines: 0, changes: lines }],
    [lines],
  );

  function renderGutter({ change, side, renderDefault }: GutterOptions) {
    const isRemoved = change.type === "delete";
    const hasOneColumn = isSplit && type !== "modify";
    if (!hasOneColumn && side !== (isRemoved ? "old" : "new")) return renderDefault();
    const number = numberOf(change);
    return (
      <button
        type="button"
        data-line
        tabIndex={-1}
        aria-label={isRemoved ? t.commentOnRemoved(number) : t.commentOn(number)}
        onClick={() => onComment(change)}
      >
        {number}
      </button>
    );
  }

  return (
    <Diff
      viewType={isSplit ? "split" : "unified"}
      diffType={type}
      optimizeSelection
      {...{ hunks, tokens, widgets, renderGutter }}
    />
  );
}
