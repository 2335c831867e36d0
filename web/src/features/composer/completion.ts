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
