import type { DiffLine } from "../../../components/diffLines";

/** Identifies a line by its text and its neighbours, so that it is found after edits move it. */
export interface LineAnchor {
  line: DiffLine;
  /** The texts of its neighbours. */
  around: string[];
}

const NEIGHBOURS = [-2, -1, 1, 2];

export function anchorOf(lines: readonly DiffLine[], line: DiffLine): LineAnchor {
  return { line, around: NEIGHBOURS.map((step) => lines[line.index + step]?.text ?? "") };
}

/** Among the lines with the same text, finds the one whose neighbours match best, then the nearest. */
export function findLine(
  lines: readonly DiffLine[],
  { line, around }: LineAnchor,
): DiffLine | undefined {
  const isSame = ({ kind, text }: DiffLine) =>
    text === line.text && kind !== "heading" && (kind === "removed") === (line.kind === "removed");
  const likeness = (other: DiffLine) =>
    anchorOf(lines, other).around.filter((text, place) => text === around[place]).length;
  const distance = ({ number = 0 }: DiffLine) => Math.abs(number - (line.number ?? 0));
  return lines
    .filter(isSame)
    .sort((a, b) => likeness(b) - likeness(a) || distance(a) - distance(b))[0];
}
