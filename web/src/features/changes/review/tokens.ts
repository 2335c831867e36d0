/** Syntax colours and word-level marks, as the tokens that the diff's table draws. */
import { diffWordsWithSpace } from "diff";
import type { Root, RootContent } from "hast";
import type { ChangeData, HunkTokens } from "react-diff-view";
import { numberOf } from "./layout";

const LONGEST_MARKED_LINE = 1000;
/** Lines with less in common than this were rewritten, and marks would only be noise. */
const LEAST_IN_COMMON = 0.25;

interface Span {
  value: string;
  className: string;
}

export type Colours = ReadonlyMap<ChangeData, Span[]>;

/** Each side is highlighted as one text, so a string or a comment may span lines. */
export function coloursOf(
  lines: readonly ChangeData[],
  highlight: (code: string) => Root,
): Colours {
  const colours = new Map<ChangeData, Span[]>();
  for (const [own, other] of [
    ["delete", "insert"],
    ["insert", "delete"],
  ]) {
    if (own === "delete" && !lines.some(({ type }) => type === own)) continue;
    const side = lines.filter(({ type }) => type !== other);
    const spans = spansByLine(highlight(side.map(({ content }) => content).join("\n")));
    for (const [index, line] of side.entries()) colours.set(line, spans[index] ?? []);
  }
  return colours;
}

function spansByLine(tree: Root): Span[][] {
  const lines: Span[][] = [[]];
  function visit(node: RootContent, className: string) {
    if (node.type === "element") {
      const own = [node.properties.className].flat().join(" ");
      for (const child of node.children) visit(child, own);
    } else if (node.type === "text") {
      for (const [index, value] of node.value.split("\n").entries()) {
        if (index > 0) lines.push([]);
        if (value) lines.at(-1)?.push({ value, className });
      }
    }
  }
  for (const node of tree.children) visit(node, "");
  return lines;
}

function printed(text: string): number {
  return text.replace(/\s/g, "").length;
}

/** The words of a line that its partner lacks, from and up to a column. */
function changedWords(line: ChangeData, partner: ChangeData): [number, number][] {
  const [removed, added] = line.type === "delete" ? [line, partner] : [partner, line];
  const longest = Math.max(removed.content.length, added.content.length);
  if (longest > LONGEST_MARKED_LINE) return [];
  const ranges: [number, number][] = [];
  let [column, common] = [0, 0];
  for (const part of diffWordsWithSpace(removed.content, added.content)) {
    if (line === removed ? part.added : part.removed) continue;
    if (part.added || part.removed) ranges.push([column, column + part.value.length]);
    else common += printed(part.value);
    column += part.value.length;
  }
  const shortest = Math.min(printed(removed.content), printed(added.content));
  return common >= shortest * LEAST_IN_COMMON ? ranges : [];
}

/** Cuts the spans where a range starts or ends, and marks those inside one. */
function marked(spans: readonly Span[], ranges: [number, number][]): Span[] {
  let start = 0;
  return spans.flatMap(({ value, className }) => {
    const [first, end] = [start, start + value.length];
    start = end;
    const cuts = [first, ...new Set(ranges.flat().filter((at) => first < at && at < end))];
    return cuts.map((at, index) => ({
      value: value.slice(at - first, (cuts[index + 1] ?? end) - first),
      className: ranges.some(([from, to]) => from <= at && at < to)
        ? `${className} diff-code-edit`
        : className,
    }));
  });
}

export function tokensOf(
  lines: readonly ChangeData[],
  partners: ReadonlyMap<ChangeData, ChangeData>,
  colours: Colours | undefined,
): HunkTokens {
  const tokens: HunkTokens = { old: [], new: [] };
  for (const line of lines) {
    const partner = partners.get(line);
    const spans = colours?.get(line) ?? [{ value: line.content, className: "" }];
    const nodes = marked(spans, partner ? changedWords(line, partner) : []).map((span) => ({
      type: span.className ? "span" : "text",
      ...span,
    }));
    tokens[line.type === "delete" ? "old" : "new"][numberOf(line) - 1] = nodes;
    if (line.type === "normal") tokens.old[line.oldLineNumber - 1] = nodes;
  }
  return tokens;
}
