/** Turning one file's diff into the sections that are drawn. Nothing here renders. */
import { type ChangeData, type HunkData, parseDiff } from "react-diff-view";

/** So many lines are drawn at once, when they come near the screen. */
const PIECE = 30;
const HEADING = "diff --git a/file b/file\n--- a/file\n+++ b/file\n";

export interface ParsedDiff {
  hunks: HunkData[];
  /** The unchanged lines before each hunk, and after the last. Empty without the old text. */
  gaps: ChangeData[][];
  /** For a changed line, the one that it replaces or is replaced by. */
  partners: Map<ChangeData, ChangeData>;
}

/** A hunk with the context that has been opened around it. The last section may have no hunk. */
export interface Section {
  hunk?: HunkData;
  /** How many lines are still hidden above it. */
  hidden: number;
  lines: ChangeData[];
}

export function numberOf(line: ChangeData): number {
  return line.type === "normal" ? line.newLineNumber : line.lineNumber;
}

export function parse(patch: string, before: string | null, isWhole: boolean): ParsedDiff {
  const hunks = (patch && parseDiff(HEADING + patch.replace(/\n$/, ""))[0]?.hunks) || [];
  const old = before?.replace(/\n$/, "").split("\n") ?? [];
  let [nextOld, nextNew] = [1, 1];

  function gapUpTo(oldLine: number): ChangeData[] {
    return old.slice(nextOld - 1, oldLine - 1).map((content, offset) => ({
      type: "normal",
      isNormal: true,
      content,
      oldLineNumber: nextOld + offset,
      newLineNumber: nextNew + offset,
    }));
  }

  const gaps = hunks.map(({ oldStart, newStart, changes }) => {
    const gap = gapUpTo(Math.max(oldStart, 1));
    nextOld = oldStart + changes.filter(({ type }) => type !== "insert").length;
    nextNew = newStart + changes.filter(({ type }) => type !== "delete").length;
    return gap;
  });
  gaps.push(isWhole ? gapUpTo(old.length + 1) : []);
  return { hunks, gaps, partners: pairUp(hunks.flatMap(({ changes }) => changes)) };
}

function pairUp(lines: readonly ChangeData[]): Map<ChangeData, ChangeData> {
  const partners = new Map<ChangeData, ChangeData>();
  let removed: ChangeData[] = [];
  let paired = 0;
  for (const [index, line] of lines.entries()) {
    if (line.type !== "insert" && lines[index - 1]?.type !== "delete") [removed, paired] = [[], 0];
    if (line.type === "normal") removed = [];
    if (line.type === "delete") removed.push(line);
    const partner = line.type === "insert" && removed[paired++];
    if (partner) partners.set(line, partner).set(partner, line);
  }
  return partners;
}

/** `opened` says for each gap how many lines show beside each hunk that borders it. */
export function sectionsOf({ hunks, gaps }: ParsedDiff, opened: readonly number[]): Section[] {
  const sections: Section[] = [];
  for (const [index, gap] of gaps.entries()) {
    const [previous, hunk, count] = [sections.at(-1), hunks[index], opened[index] ?? 0];
    const upper = previous ? gap.slice(0, count) : [];
    const lower = hunk ? gap.slice(Math.max(upper.length, gap.length - count)) : [];
    const hidden = gap.length - upper.length - lower.length;
    if (previous) previous.lines = previous.lines.concat(upper);
    if (hunk || hidden) sections.push({ hunk, hidden, lines: lower.concat(hunk?.changes ?? []) });
  }
  return sections;
}

/** Side by side, the library draws a removed line beside the added one that follows it. */
export function piecesOf(
  lines: readonly ChangeData[],
  { partners }: ParsedDiff,
  isSplit: boolean,
): ChangeData[][] {
  const rows = lines.flatMap((line) => {
    const partner = isSplit && partners.get(line);
    if (!partner) return [[line]];
    return line.type === "delete" ? [[line, partner]] : [];
  });
  const count = Math.ceil(rows.length / PIECE);
  return Array.from({ length: count }, (_, at) => rows.slice(at * PIECE, (at + 1) * PIECE).flat());
}
