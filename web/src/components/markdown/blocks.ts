const LIST_ITEM = /^([-*+]|\d{1,9}[.)])(\s|$)/;
const OPENING = /^(\s*(?:(?:[-*+]|\d{1,9}[.)])\s+)*)(`{3,}(?!.*`)|~{3,}|\$\$(?!.*\$)|\\\[\s*$)/;
const DEFINITION = /^ {0,3}\[[^\]]+\]:/;

/**
 * Cuts Markdown into parts that render alone as they would together, so that a growing text
 * renders only its last part again. Where in doubt, it does not cut.
 */
export function splitBlocks(text: string): string[] {
  const blocks: string[] = [];
  let block = "";
  let fence: Fence | null = null;
  let afterBlank = false;
  let inList = false;
  for (const line of text.split(/(?<=\n)/)) {
    if (fence) {
      if (closes(line, fence)) fence = null;
    } else {
      // A footnote or a link's definition is used from other parts.
      if (DEFINITION.test(line)) return [text];
      const isItem = LIST_ITEM.test(line);
      if (afterBlank && /^\S/.test(line) && !(inList && isItem)) {
        blocks.push(block);
        block = "";
        inList = false;
      }
      inList ||= LIST_ITEM.test(line.trimStart());
      fence = fenceOpenedBy(line);
      afterBlank = line.trim() === "";
    }
    block += line;
  }
  return [...blocks, block];
}

interface Fence {
  closer: string;
  column: number;
}

function fenceOpenedBy(line: string): Fence | null {
  const [, prefix = "", marker] = OPENING.exec(line) ?? [];
  return marker ? { closer: marker.trim().replace("[", "]"), column: prefix.length } : null;
}

function closes(line: string, { closer, column }: Fence): boolean {
  const indent = line.length - line.trimStart().length;
  return indent < column + 4 && line.trim().startsWith(closer) && /^[`~$\\\]]+$/.test(line.trim());
}
