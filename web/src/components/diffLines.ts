export interface DiffLine {
  /** Its position in the diff. */
  index: number;
  kind: "added" | "removed" | "context" | "heading";
  text: string;
  /** In the new file, or for a removed line in the old one. */
  number?: number;
}

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;
/** The host's note of the lines that it left out of a long diff. */
const CUT = /^\\ The diff is cut here.* \(\+(\d+) -(\d+)\)$/;

/** Hunks are counted out, since a removed line such as `-- note` looks like a file's heading. */
export function diffLines(diff: string): DiffLine[] {
  let [oldLine, oldEnd, newLine, newEnd] = [0, 0, 0, 0];
  return diff
    .replace(/\r?\n$/, "")
    .split(/\r?\n/)
    .map((line, index) => {
      const hunk = HUNK.exec(line);
      if (hunk) {
        oldLine = Number(hunk[1]);
        oldEnd = oldLine + Number(hunk[2] ?? 1);
        newLine = Number(hunk[3]);
        newEnd = newLine + Number(hunk[4] ?? 1);
      }
      const inHunk = oldLine < oldEnd || newLine < newEnd;
      if (!inHunk || !/^[-+ ]|^$/.test(line)) return { index, kind: "heading", text: line };
      const text = line.slice(1);
      if (line.startsWith("+")) return { index, kind: "added", text, number: newLine++ };
      if (line.startsWith("-")) return { index, kind: "removed", text, number: oldLine++ };
      oldLine++;
      return { index, kind: "context", text, number: newLine++ };
    });
}

export function diffCounts(diff: string): { added: number; removed: number } {
  const counts = { added: 0, removed: 0 };
  for (const { kind, text } of diffLines(diff)) {
    if (kind === "added" || kind === "removed") counts[kind]++;
    const cut = kind === "heading" && CUT.exec(text);
    if (cut) {
      counts.added += Number(cut[1]);
      counts.removed += Number(cut[2]);
    }
  }
  return counts;
}
