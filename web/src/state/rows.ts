import type {
  AnyEvent,
  Ask,
  AskResolved,
  AssistantMessage,
  Event,
  EventData,
  Sender,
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
  state: "requested" | "asking" | "running" | "stopped" | ToolResult["state"];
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
/** The end of a turn that did not complete. */
export type TurnEndRow = EntryRow<"turn-end", "turn/end">;

export type SummaryRow = EntryRow<"summary", "context/summary">;
export type GoalCheckRow = EntryRow<"goal-check", "goal/checked">;
export type AgentRow = EntryRow<"agent", "agent/started">;
export type StateRow = EntryRow<"state", "extension/state">;
export type NoticeRow = EntryRow<"notice", "extension/notice">;

/** A message that no person wrote: it is from a session, a script or a goal. */
export interface ReceivedRow extends EntryRow<"received", "user/message"> {
  sender: Sender;
}

/** The end of a turn that may have changed files. */
export interface ChangesRow extends Place {
  kind: "changes";
  /** Its `turn/start`, unless that is on an earlier page. */
  turn: number | undefined;
}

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
  | SummaryRow
  | GoalCheckRow
  | AgentRow
  | StateRow
  | NoticeRow
  | ReceivedRow
  | ChangesRow
  | UnknownRow;

/**
 * The rows after more entries. A row that they don't change stays the same object. `earlier` are
 * the entries from which `before` was made.
 */
export function foldRows(
  before: readonly Row[],
  entries: readonly AnyEvent[],
  earlier: readonly AnyEvent[] = [],
): readonly Row[] {
  const rows = [...before];
  for (const [index, entry] of entries.entries()) {
    if (entry.type === "turn/end") {
      rows.push(...changesRows(entry, [...earlier, ...entries.slice(0, index)]));
    }
    fold(rows, entry);
  }
  return rows;
}

/** Where to look for an entry: at its own text, or else at the last row before it. */
export function indexOfEntry(rows: readonly Row[], seq: number): number {
  const text = rows.findIndex((row) => row.seq === seq && row.kind === "text");
  if (text >= 0) return text;
  const before = rows.findLastIndex((row) => row.seq <= seq);
  return Math.max(0, before);
}

function placeOf({ seq, parent, time }: AnyEvent): Place {
  return { key: String(seq), seq, parent, time };
}

function changesRows(end: AnyEvent, above: readonly AnyEvent[]): ChangesRow[] {
  const start = above.findLastIndex(({ type }) => type === "turn/start");
  const hadEffects = above
    .slice(start + 1)
    .some(
      ({ type, data }) => type === "checkpoint/begun" || (type === "tool/start" && !data.readOnly),
    );
  // What the turn did on an earlier page is not known here. The row is empty if it was nothing.
  if (!hadEffects && start >= 0) return [];
  return [{ ...placeOf(end), key: `${end.seq}.changes`, kind: "changes", turn: above[start]?.seq }];
}

function fold(rows: Row[], entry: AnyEvent): void {
  const place = placeOf(entry);
  switch (entry.type) {
    case "user/message": {
      const { data } = entry;
      if (data.sender) rows.push({ ...place, kind: "received", data, sender: data.sender });
      else rows.push({ ...place, kind: "user", data });
      break;
    }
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
      if (entry.data.outcome === "cancelled") markStopped(rows);
      if (entry.data.outcome !== "completed") {
        rows.push({ ...place, kind: "turn-end", data: entry.data });
      }
      break;
    case "context/summary":
      rows.push({ ...place, kind: "summary", data: entry.data });
      break;
    case "goal/checked":
      rows.push({ ...place, kind: "goal-check", data: entry.data });
      break;
    case "agent/started":
      rows.push({ ...place, kind: "agent", data: entry.data });
      break;
    case "extension/state":
      rows.push({ ...place, kind: "state", data: entry.data });
      break;
    case "extension/notice":
      rows.push({ ...place, kind: "notice", data: entry.data });
      break;
    case "checkpoint/begun":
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

/** To the model, the outcome of a call that a stop cut short is unknown. The person knows why. */
function markStopped(rows: Row[]): void {
  const turnBegan = rows.findLastIndex(({ kind }) =>
    ["user", "received", "turn-end"].includes(kind),
  );
  const lastStep = rows.findLast(({ kind }) => kind === "tool")?.seq;
  for (let index = turnBegan + 1; index < rows.length; index++) {
    const row = rows[index];
    if (row?.kind === "tool" && row.seq === lastStep && row.state === "unknown") {
      rows[index] = { ...row, state: "stopped" };
    }
  }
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
