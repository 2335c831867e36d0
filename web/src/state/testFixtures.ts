/** Wire values for tests. */
import type {
  AnyEvent,
  AnyFrame,
  Ask,
  AssistantMessage,
  EventData,
  FramePayloads,
  Summary,
} from "../api/types";

/** Only the fields that a test is about need to be given. */
export function event<Type extends keyof EventData>(
  seq: number,
  type: Type,
  data: Partial<EventData[Type]>,
  parent?: number,
): AnyEvent {
  return { seq, type, time: seq, data, parent } as AnyEvent;
}

export function entry<Type extends keyof EventData>(
  seq: number,
  type: Type,
  data: Partial<EventData[Type]>,
): AnyEvent {
  return event(seq, type, data, seq - 1);
}

export function reply(seq: number, ...blocks: AssistantMessage["blocks"]): AnyEvent {
  return entry(seq, "assistant/message", { blocks, stop: "end" });
}

export function frame<Name extends keyof FramePayloads>(
  method: Name,
  payload: Partial<FramePayloads[Name]>,
): AnyFrame {
  return { rpcId: "r", method, payload: { sessionId: "s", ...payload } } as AnyFrame;
}

export function summary(fields: Partial<Summary> = {}): Summary {
  const asks: Ask[] = [];
  return { sessionId: "s", head: 1, pinned: false, updatedAt: 0, asks, ...fields } as Summary;
}

export function ask(askId: string, askedAt = 0): Ask {
  const request: Ask["request"] = { kind: "question", questions: [] };
  return { askId, sessionId: "s", callId: "c", askedAt, request };
}
