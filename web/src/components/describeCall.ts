import type { ToolCall, ToolResult } from "../api/types";

type Arguments = Record<string, unknown>;

const LONGEST_SUBJECT = 300;
const PATCHED = /^\*\*\* (?:Add|Update|Delete) File:(.*)$/gm;

/** The arguments that say what a built-in tool's call is about. */
const SUBJECTS: Record<string, readonly string[]> = {
  bash: ["command"],
  read: ["path"],
  write: ["path"],
  edit: ["path"],
  apply_patch: ["input"],
  grep: ["pattern", "path"],
  glob: ["pattern", "path"],
  fetch: ["url"],
  web_search: ["query"],
  lsp: ["action", "symbol", "path"],
  job: ["action", "id"],
  skill: ["name"],
  send_message: ["text"],
  list_sessions: ["scope"],
  get_session: [],
  stop_session: [],
  worktree: ["action", "path"],
  set_title: ["title"],
  wake_later: ["note", "cancel"],
  run_script: ["path", "args"],
  Grep: ["pattern", "path"],
  Glob: ["pattern", "path"],
  WebFetch: ["url"],
  WebSearch: ["query"],
  Task: ["description"],
  Agent: ["description"],
};

const AIMED_AT_A_SESSION = new Set(["send_message", "get_session", "stop_session", "worktree"]);

/** Null where the model wrote something other than a JSON object. */
export function argumentsOf(call: Pick<ToolCall, "arguments">): Arguments | null {
  try {
    const value = JSON.parse(call.arguments || "{}");
    return value?.constructor === Object ? value : null;
  } catch {
    return null;
  }
}

/** Other agents reach Covey's own tools as those of an MCP server. */
export function ownName(name: string): string {
  return name.replace(/^mcp__covey__/, "");
}

/** The session that a team tool's call made, or is aimed at. */
export function sessionOf(call: ToolCall, result: ToolResult | undefined): string | undefined {
  const name = ownName(call.name);
  if (name === "create_session") return /"sessionId":"([^"]+)"/.exec(result?.text ?? "")?.[1];
  const id = AIMED_AT_A_SESSION.has(name) && argumentsOf(call)?.session_id;
  return typeof id === "string" ? id : undefined;
}

/** `mcp__github__search` is `github · search`. */
export function plainName(name: string): string {
  return name.replace(/^mcp__(.+?)__/, "$1 · ");
}

/** What the call does, in the words of `verbs` if they have any for it. */
export function verbOf({ name }: ToolCall, verbs: ReadonlyMap<string, string>): string {
  return verbs.get(ownName(name)) ?? plainName(name);
}

/** What the call is about, on one line. For a tool that is not built in, its first texts. */
export function subjectOf(call: ToolCall, cwd: string): string {
  const values = argumentsOf(call);
  if (!values) return call.arguments.slice(0, LONGEST_SUBJECT);
  const relative = (path: string) =>
    path.startsWith(`${cwd}/`) ? path.slice(cwd.length + 1) : path;
  const patched = call.name === "apply_patch" ? [...textOf(values.input).matchAll(PATCHED)] : [];
  if (patched.length > 0) {
    const paths = new Set(patched.map(([, path = ""]) => relative(path.trim())));
    return [...paths].join(", ").slice(0, LONGEST_SUBJECT);
  }
  const texts = subjectNames(ownName(call.name), values).map((name) => {
    const value = values[name];
    const text = name === "args" && Array.isArray(value) ? value.join(" ") : textOf(value);
    return name === "path" ? relative(text) : text;
  });
  return texts.filter(Boolean).join(" · ").slice(0, LONGEST_SUBJECT).replace(/\s+/g, " ");
}

/** What the model says that its command is for. */
export function descriptionOf(call: ToolCall): string {
  return call.name === "bash" ? textOf(argumentsOf(call)?.description).trim() : "";
}

function subjectNames(tool: string, values: Arguments): readonly string[] {
  if (tool === "create_session") return values.title ? ["title"] : ["prompt"];
  return (Object.hasOwn(SUBJECTS, tool) && SUBJECTS[tool]) || Object.keys(values);
}

/** Of a list of todos or questions, the text of the one that is active, or else of the first. */
function textOf(value: unknown): string {
  if (Array.isArray(value)) {
    const item = value.find((each) => each?.state === "active") ?? value[0];
    return textOf(item?.text ?? item?.content ?? item);
  }
  return typeof value === "string" || typeof value === "number" ? String(value) : "";
}
