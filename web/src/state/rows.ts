import type {
  AnyEvent,
  Ask,
  AskResolved,
  AssistantMessage,
  Event,
  EventData,
  ToolCall,
  ToolResult,
} from "../api/types";

interface Place {
  /** Stable for the row's life. */
  key: string;
  /** The entry that made the row. */
  seq: number;
  /** The entry before that one. */
  parent: number | undefined;
  time: number;
}

/** One block of an assistant message. `message` has its model, usage, timing and `stop`. */
export interface ProseRow extends Place {
  kind: "text" | "reasoning";
  text: string;
  message: AssistantMessage;
  /** Whether it ends its message, which is where a mark for `stop` belongs. */
  last: boolean;
}

export interface ToolRow extends Place {
  kind: "tool";
  call: ToolCall;
  message: AssistantMessage;
  state: "requested" | "asking" | "running" | ToolResult["state"];
  startedAt?: number;
  /** The latest ask, which is pending while `state` is `asking`. */
  ask?: Ask;
  resolution?: AskResolved;
  result?: ToolResult;
}

/** A row that shows one entry as it is. */
interface EntryRow<Kind, Type extends keyof EventData> extends Place {
  kind: Kind;
  data: EventData[Type];
}

export type UserRow = EntryRow<"user", "user/message">;
export type RetryRow = EntryRow<"retry", "step/retry">;
export type WarningRow = EntryRow<"warning", "step/warning">;
export type NoteRow = EntryRow<"note", "context/note">;
export type TrimmedRow = EntryRow<"trimmed", "context/trimmed">;
/** Of a turn that did not complete. */
export type TurnEndRow = EntryRow<"turn-end", "turn/end">;

export interface UnknownRow extends Place {
  kind: "unknown";
  event: Event;
}

export type Row =
  | UserRow
  | ProseRow
  | ToolRow
  | RetryRow
  | WarningRow
  | NoteRow
  | TrimmedRow
  | TurnEndRow
  | UnknownRow;

/** The rows after more entries. A row that they don't change stays the same object. */
export function foldRows(before: readonly Row[], entries: readonly AnyEvent[]): readonly Row[] {
  const rows = [...before];
  for (const entry of entries) fold(rows, entry);
  return rows;
}

/** Where to look for an entry: at its own text, or else at the last row before it. */
export function indexOfEntry(rows: readonly Row[], seq: number): number {
  const text = rows.findIndex((row) => row.seq === seq && row.kind === "text");
  return text >= 0
    ? text
    : Math.max(
        0,
        rows.findLastIndex((row) => row.seq <= seq),
      );
}

function fold(rows: Row[], entry: AnyEvent): void {
  const place = { key: String(entry.seq), seq: entry.seq, parent: entry.parent, time: entry.time };
  switch (entry.type) {
    case "user/message":
      rows.push({ ...place, kind: "user", data: entry.data });
      break;
    case "assistant/message":
      rows.push(...messageRows(place, entry.data));
      break;
    case "tool/start":
      updateCall(rows, entry.data.callId, { state: "running", startedAt: entry.time });
      break;
    case "tool/result":
      updateCall(rows, entry.data.callId, { state: entry.data.state, result: entry.data });
      break;
    case "ask/requested": {
      const { ask } = entry.data;
      updateCall(rows, ask.callId, { state: "asking", ask, resolution: undefined });
      break;
    }
    case "ask/resolved":
      resolveAsk(rows, entry.data);
      break;
    case "step/retry":
      rows.push({ ...place, kind: "retry", data: entry.data });
      break;
    case "step/warning":
      rows.push({ ...place, kind: "warning", data: entry.data });
      break;
    case "context/note":
      rows.push({ ...place, kind: "note", data: entry.data });
      break;
    case "context/trimmed":
      rows.push({ ...place, kind: "trimmed", data: entry.data });
      break;
    case "turn/end":
      if (entry.data.outcome !== "completed") {
        rows.push({ ...place, kind: "turn-end", data: entry.data });
      }
      break;
    case "session/created":
    case "turn/start":
    case "context/setup":
    case "todo/list":
      break;
    default:
      rows.push({ ...place, kind: "unknown", event: entry });
  }
}

function messageRows(place: Place, message: AssistantMessage): Row[] {
  const blocks = message.blocks.filter((block) => block.kind === "call" || block.text.trim());
  // A reply that was cut before its first word still needs a row to carry the mark.
  if (blocks.length === 0 && message.stop !== "end") blocks.push({ kind: "text", text: "" });
  return blocks.map((block, index) => {
    const common = { ...place, key: `${place.seq}.${index}`, message };
    return block.kind === "call"
      ? { ...common, kind: "tool", call: block, state: "requested" }
      : { ...common, kind: block.kind, text: block.text, last: index === blocks.length - 1 };
  });
}

/** Providers repeat call ids across turns, so the latest call of that id is meant. */
function updateCall(rows: Row[], callId: string, changes: Partial<ToolRow>): void {
  const index = rows.findLastIndex((row) => row.kind === "tool" && row.call.id === callId);
  const row = rows[index];
  if (row?.kind === "tool") rows[index] = { ...row, ...changes };
}

function resolveAsk(rows: Row[], resolution: AskResolved): void {
  const index = rows.findLastIndex(
    (row) => row.kind === "tool" && row.ask?.askId === resolution.askId,
  );
  const row = rows[index];
  if (row?.kind !== "tool") return;
  const resumed = row.startedAt === undefined ? "requested" : "running";
  rows[index] = { ...row, resolution, state: row.result?.state ?? resumed };
}
