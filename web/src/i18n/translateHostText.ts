import texts from "./hostTexts.zh.json";

/** Longer texts are output, not messages. */
const LONGEST = 2_000;

/**
 * A key of the table is a sentence or a clause of the host's, with `{}` for each part that varies.
 * Its translation has those parts as `$1`, `$2` and so on. The longest key is tried first.
 */
const RULES = Object.entries(texts)
  .sort(([a], [b]) => b.length - a.length)
  .map(([english, chinese]) => {
    const literal = english.split("{}").map((part) => part.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
    return { pattern: new RegExp(literal.join("(.+?)"), "g"), chinese };
  });

/** What the table lacks stays in English. */
export function translateHostText(text: string): string {
  if (text.length > LONGEST) return text;
  return RULES.reduce((result, { pattern, chinese }) => result.replace(pattern, chinese), text);
}
