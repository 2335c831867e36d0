import type { Command } from "../../api/types";

/** The word before the caret that can be completed. */
export interface Trigger {
  sign: "@" | "/";
  query: string;
  /** Where the sign is. */
  start: number;
}

export interface Suggestion {
  /** What replaces the trigger, sign included. */
  word: string;
  label: string;
  detail?: string;
}

const LONGEST_TRIGGER = 300;
const MOST_NEAR = 3;

/** `/` counts only at the very start. `@` does not count inside a word, as in an address. */
export function triggerAt(text: string, caret: number): Trigger | null {
  const before = text.slice(Math.max(0, caret - LONGEST_TRIGGER), caret);
  if (caret === before.length && /^\/[^\s/]*$/.test(before)) {
    return { sign: "/", query: before.slice(1), start: 0 };
  }
  const query = /\B@(\S*)$/.exec(before)?.[1];
  return query === undefined ? null : { sign: "@", query, start: caret - query.length - 1 };
}

/** The text with `word` in place of the trigger, and the caret after the space that follows it. */
export function completed(text: string, { start, query }: Trigger, word: string) {
  const head = `${text.slice(0, start)}${word} `;
  const tail = text.slice(start + 1 + query.length).replace(/^ /, "");
  return { text: head + tail, caret: head.length };
}

export function suggestPath(path: string): Suggestion {
  return { word: /\s/.test(path) ? `@"${path}"` : `@${path}`, label: path };
}

/** The one named comes first, then those that begin with the query, then those that hold it. */
export function suggestCommands(commands: readonly Command[], query: string): Suggestion[] {
  const place = ({ name }: Command) => name.toLowerCase().indexOf(query.toLowerCase());
  return commands
    .filter((command) => place(command) >= 0)
    .sort((a, b) => Number(b.name === query) - Number(a.name === query) || place(a) - place(b))
    .map(({ name, usage, description }) => ({
      word: `/${name}`,
      label: `/${name} ${usage}`.trim(),
      detail: description,
    }));
}

/** Null for anything else, such as a message that begins with a path. */
export function parseCommand(text: string): { name: string; args: string } | null {
  const [, name, args = ""] = /^\/([^\s/]+)(?:\s+(.*))?$/s.exec(text) ?? [];
  return name ? { name, args } : null;
}

/** What follows a leading `!`. A message may still begin with a Markdown image, or with `!!`. */
export function parseShellCommand(text: string): string | null {
  return /^!(?![[!])(.*)/s.exec(text)?.[1]?.trim() || null;
}

/** The commands whose names are closest to one that does not exist, the closest first. */
export function nearCommands(commands: readonly Command[], typed: string): string[] {
  const wanted = typed.toLowerCase();
  const mostEdits = wanted.length < 5 ? 1 : 2;
  return commands
    .map(({ name }) => ({ name, edits: editDistance(wanted, name.toLowerCase()) }))
    .filter(
      ({ name, edits }) => edits <= mostEdits || name.includes(wanted) || wanted.startsWith(name),
    )
    .sort((a, b) => a.edits - b.edits)
    .slice(0, MOST_NEAR)
    .map(({ name }) => name);
}

/** How many letters must be added, removed, changed or swapped with their neighbour. */
function editDistance(a: string, b: string): number {
  const table: number[][] = [];
  const at = (i: number, j: number) => (i === 0 || j === 0 ? i + j : (table[i]?.[j] ?? Infinity));
  for (let i = 1; i <= a.length; i++) {
    const row: number[] = [];
    table[i] = row;
    for (let j = 1; j <= b.length; j++) {
      const isSwap = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        at(i - 1, j) + 1,
        at(i, j - 1) + 1,
        at(i - 1, j - 1) + Number(a[i - 1] !== b[j - 1]),
        isSwap ? at(i - 2, j - 2) + 1 : Infinity,
      );
    }
  }
  return at(a.length, b.length);
}

/**
 * Whether Enter may take a suggestion that the person has not moved to. A word after `@` may be a
 * decorator or a name, so it must look like a path, and be part of the one that is suggested.
 */
export function isPlainlyMeant({ sign, query }: Trigger, { word }: Suggestion): boolean {
  const isPart = word.toLowerCase().includes(query.toLowerCase());
  return sign === "/" || (isPart && /[./]/.test(query));
}
