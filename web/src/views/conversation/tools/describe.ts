import type { ToolCall } from "../../../api/types";

export type Arguments = Record<string, unknown>;

const LONGEST_SUBJECT = 300;

/** The arguments that say what a built-in tool's call is about. */
const SUBJECTS: Record<string, readonly string[]> = {
  bash: ["command"],
  read: ["path"],
  write: ["path"],
  edit: ["path"],
  grep: ["pattern", "path"],
  glob: ["pattern", "path"],
  fetch: ["url"],
  job: ["action", "id"],
  skill: ["name"],
};

/** Null where the model wrote something other than a JSON object. */
export function argumentsOf(call: ToolCall): Arguments | null {
  try {
    const value = JSON.parse(call.arguments || "{}");
    return value?.constructor === Object ? value : null;
  } catch {
    return null;
  }
}

/** `mcp__github__search` is `github · search`. */
export function plainName(name: string): string {
  return name.replace(/^mcp__(.+?)__/, "$1 · ");
}

/** What the call is about, on one line. For a tool that is not built in, its first texts. */
export function subjectOf(call: ToolCall, cwd: string): string {
  const values = argumentsOf(call);
  if (!values) return call.arguments.slice(0, LONGEST_SUBJECT);
  const names = Object.hasOwn(SUBJECTS, call.name) ? SUBJECTS[call.name] : undefined;
  const texts = (names ?? Object.keys(values)).map((name) => {
    const text = textOf(values[name]);
    return name === "path" && text.startsWith(`${cwd}/`) ? text.slice(cwd.length + 1) : text;
  });
  return texts.filter(Boolean).join(" · ").slice(0, LONGEST_SUBJECT).replace(/\s+/g, " ");
}

/** Of a list of todos or questions, the text of the one that is active, or else of the first. */
function textOf(value: unknown): string {
  if (Array.isArray(value)) {
    const item = value.find((each) => each?.state === "active") ?? value[0];
    return textOf(item?.text ?? item);
  }
  return typeof value === "string" || typeof value === "number" ? String(value) : "";
}
