import { expect, test } from "vitest";
import type { AnyEvent, ToolCall } from "../api/types";
import { foldRows, type ToolRow } from "./rows";
import { ask, entry, reply } from "./testFixtures";

const call: ToolCall = { kind: "call", id: "c", name: "bash", arguments: "{}" };

test("a call keeps one row and one key from request to result, and other rows stay the same", () => {
  let rows = foldRows([], [reply(2, { kind: "text", text: "Looking." }, call)]);
  const [prose, requested] = rows;
  const states = [
    entry(3, "ask/requested", { ask: ask("a") }),
    entry(4, "ask/resolved", { askId: "a" }),
    entry(5, "tool/start", { callId: "c" }),
    entry(6, "tool/result", { callId: "c", state: "failed" }),
  ].map((next) => {
    rows = foldRows(rows, [next]);
    expect(rows.map((row) => row.key)).toEqual([prose?.key, requested?.key]);
    return (rows[1] as ToolRow).state;
  });
  expect(states).toEqual(["asking", "requested", "running", "failed"]);
  expect(rows[0]).toBe(prose);
  expect(requested).toMatchObject({ state: "requested" });
});

test("a call that asks while it runs goes back to running", () => {
  const rows = foldRows(
    [],
    [
      reply(2, call),
      entry(3, "tool/start", { callId: "c" }),
      entry(4, "ask/requested", { ask: ask("a") }),
      entry(5, "ask/resolved", { askId: "a" }),
    ],
  );
  expect(rows).toMatchObject([{ state: "running" }]);
});

test("a repeated call id means the latest call", () => {
  const rows = foldRows(
    [],
    [
      reply(2, call),
      entry(3, "tool/result", { callId: "c", state: "done" }),
      reply(4, call),
      entry(5, "tool/result", { callId: "c", state: "denied" }),
    ],
  );
  expect(rows).toMatchObject([{ state: "done" }, { state: "denied" }]);
});

test("a reply cut before its first word still has a row", () => {
  const cut = entry(2, "assistant/message", { blocks: [], stop: "interrupted" });
  expect(foldRows([], [cut])).toMatchObject([{ kind: "text", text: "", last: true }]);
});

test("an event from a newer host becomes a row of its own", () => {
  const event = { seq: 2, type: "future/thing", time: 0, data: {} } as unknown as AnyEvent;
  expect(foldRows([], [event])).toMatchObject([{ kind: "unknown", event }]);
});
