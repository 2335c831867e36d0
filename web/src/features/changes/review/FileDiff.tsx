import { Undo2, UnfoldVertical } from "lucide-react";
import { type CSSProperties, Fragment, type KeyboardEvent, useMemo, useState } from "react";
import "react-diff-view/style/index.css";
import type { ReviewedFile, ReviewFile } from "../../../api/types";
import { Answered } from "../../../components/Answered";
import { Button } from "../../../components/Button";
import { classes } from "../../../components/classes";
import { loadGrammar } from "../../../components/markdown/highlighter";
import { onDemand } from "../../../components/markdown/onDemand";
import syntax from "../../../components/markdown/syntax.module.css";
import { useOnline } from "../../../state";
import { useReview } from "./context";
import { Lines } from "./Lines";
import { parse, piecesOf, sectionsOf } from "./layout";
import styles from "./review.module.css";
import { useStrings } from "./strings";
import { coloursOf } from "./tokens";
import { useComments } from "./useComments";
import { useFileDiff } from "./useFileDiff";

const MORE_CONTEXT = 20;
/** A file of up to this many lines is highlighted whole. In a longer one, only shown lines are. */
const HIGHLIGHTED_WHOLE = 1500;
const MOST_HIGHLIGHTED = 5000;
const TYPES = { added: "add", modified: "modify", deleted: "delete" } as const;

const useGrammar = onDemand(loadGrammar);

export function FileDiff({ file }: { file: ReviewFile }) {
  const query = useFileDiff(file);
  const grammar = useGrammar(file.path.split(/[./]/).at(-1)?.toLowerCase() ?? "");
  if (!query.error && (!query.value || grammar === undefined)) {
    const size = { "--rows": file.added + file.removed + 2 } as CSSProperties;
    return <div className={styles.space} style={size} aria-busy />;
  }
  return (
    <Answered query={query}>
      {(fetched) => <Hunks file={file} fetched={fetched} grammar={grammar} />}
    </Answered>
  );
}

interface HunksProps {
  file: ReviewFile;
  fetched: ReviewedFile;
  grammar: ReturnType<typeof useGrammar>;
}

function Hunks({ file, fetched, grammar }: HunksProps) {
  const t = useStrings();
  const online = useOnline();
  const { isSplit, revert } = useReview();
  const { hunks, before, truncated, oldMode, newMode, version } = fetched;
  const [opened, setOpened] = useState<number[]>([]);

  const diff = useMemo(() => parse(hunks, before, !truncated), [hunks, before, truncated]);
  const all = useMemo(
    () => diff.gaps.flatMap((gap, index) => gap.concat(diff.hunks[index]?.changes ?? [])),
    [diff],
  );
  const sections = useMemo(
    () =>
      sectionsOf(diff, opened).map((it) => ({ ...it, pieces: piecesOf(it.lines, diff, isSplit) })),
    [diff, opened, isSplit],
  );
  const shown = useMemo(() => sections.flatMap(({ lines }) => lines), [sections]);
  const source = all.length <= HIGHLIGHTED_WHOLE ? all : shown;
  const colours = useMemo(
    () => (grammar ? coloursOf(source.slice(0, MOST_HIGHLIGHTED), grammar.highlight) : undefined),
    [source, grammar],
  );
  const comments = useComments(file.path, all, shown);

  function openMore(gap: number) {
    setOpened(diff.gaps.map((_, at) => (opened[at] ?? 0) + (at === gap ? MORE_CONTEXT : 0)));
  }

  const modeChanged = oldMode && newMode && oldMode !== newMode;
  const canRevertHunks = file.status === "modified" && !truncated;
  return (
    <>
      {modeChanged && <p className={styles.note}>{t.mode(oldMode, newMode)}</p>}
      {!hunks && !modeChanged && !file.movedFrom && <p className={styles.note}>{t.noLines}</p>}
      <figure
        className={classes(styles.diff, syntax.colours)}
        aria-label={t.diffOf(file.path)}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys lead from it to its lines
        tabIndex={0}
        onKeyDown={stepThroughLines}
      >
        {sections.map(({ hunk, hidden, pieces }, index) => (
          <Fragment key={index}>
            {(hidden > 0 || file.status === "modified") && (
              <div className={styles.hunkBar}>
                {hidden > 0 && (
                  <Button
                    variant="ghost"
                    size="small"
                    icon={<UnfoldVertical />}
                    onClick={() => openMore(index)}
                  >
                    {t.hiddenLines(hidden)}
                  </Button>
                )}
                <code>{hidden > 0 && hunk?.content.replace(/^@@.*?@@/, "")}</code>
                {hunk && canRevertHunks && (
                  <Button
                    variant="ghost"
                    size="small"
                    icon={<Undo2 />}
                    disabled={!online}
                    onClick={() => revert(file, version, index)}
                  >
                    {t.revertHunk}
                  </Button>
                )}
              </div>
            )}
            {pieces.map((lines, at) => (
              <Lines
                key={at}
                {...{ lines, diff, colours }}
                type={TYPES[file.status]}
                widgets={comments.widgets}
                isEager={index + at === 0}
                onComment={comments.start}
              />
            ))}
          </Fragment>
        ))}
      </figure>
      {hunks.includes("\n\\ ") && <p className={styles.note}>{t.noFinalNewline}</p>}
      {truncated && <p className={styles.note}>{t.truncated}</p>}
      {comments.adrift}
    </>
  );
}

function stepThroughLines(event: KeyboardEvent<HTMLElement>): void {
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  const buttons = [...event.currentTarget.querySelectorAll<HTMLElement>("[data-line]")];
  const index = buttons.indexOf(event.target as HTMLElement);
  if (index < 0 && event.target !== event.currentTarget) return;
  event.preventDefault();
  buttons[index + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
}
