const WORD = /(?:"[^"]*"|'[^']*'|[^\s"'])+/g;
const QUOTED = /"([^"]*)"|'([^']*)'/g;

/** Splits at spaces outside quotes, and expands nothing. Null if a quote is left open. */
export function splitWords(line: string): string[] | null {
  if (line.replace(WORD, "").trim()) return null;
  return (line.match(WORD) ?? []).map((word) => word.replace(QUOTED, "$1$2"));
}
