const GLIMPSE = 120;
/** Where the protocols put a message's words, or a tool's name. */
const WORDS = ["content", "text", "output", "name", "function", "tool_calls"];

export interface Part {
  key: string;
  name: string;
  gist: string;
  value: unknown;
}

/** A request's body in parts, whichever protocol it is in: its messages, and its other fields. */
export function partsOf(body: unknown): { settings: Part[]; messages: Part[] } {
  const { messages, input, ...settings } = body as Record<string, unknown>;
  return {
    settings: Object.entries(settings).map(([name, value]) => part(name, name, value)),
    messages: [messages ?? input ?? []].flat().map(messagePart),
  };
}

function messagePart(message: unknown, index: number): Part {
  const { role, type, content, ...rest } = message as Record<string, unknown>;
  const isOnlyText = typeof content === "string" && Object.keys(rest).length === 0;
  return part(String(index), String(role ?? type), isOnlyText ? content : message);
}

function part(key: string, name: string, value: unknown): Part {
  return { key, name, gist: (wordsOf(value) || JSON.stringify(value)).slice(0, GLIMPSE), value };
}

function wordsOf(value: unknown): string {
  if (typeof value === "string") return value.slice(0, GLIMPSE);
  if (Array.isArray(value)) return value.map(wordsOf).filter(Boolean).join(", ");
  const fields = (value ?? {}) as Record<string, unknown>;
  const name = WORDS.find((each) => fields[each]);
  return name ? wordsOf(fields[name]) : "";
}
