const FENCE = /`{3,}[\w+-]*/g;
const TABLE_RULE = /\|(?: ?:?-{3,}:? ?\|)+/g;
const CELL_BORDERS = /(?<=^|…| )\|(?: +\|)*(?= |…|$)/g;
const HEADING = /(?<=^|…| )#{2,6} |^# /g;
const LINK = /!?\[([^\]]+)\]\((?:https?:|[./#])[^)\s]*\)?/g;
/** Not those of `2**8` or `a ** b`. */
const EMPHASIS = /(?<!\w)\*\*(?=\S)|(?<=\S)\*\*(?!\w)/g;

/**
 * A reply's snippet without Markdown's marks. It is cut at both ends and has lost its line breaks,
 * so a parser would not find them.
 */
export function withoutMarks(snippet: string): string {
  return snippet
    .replace(FENCE, "")
    .replace(TABLE_RULE, "")
    .replace(CELL_BORDERS, "·")
    .replace(HEADING, "")
    .replace(LINK, "$1")
    .replace(EMPHASIS, "")
    .replaceAll("`", "")
    .replace(/ +/g, " ")
    .replace(/^[ ·]+|[ ·]+$/g, "");
}
