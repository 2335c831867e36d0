import { expect, test } from "vitest";
import type { Call } from "../api/client";
import type { Summary } from "../api/types";
import { SessionList } from "./sessionList";
import { ask, frame, summary } from "./testFixtures";

function listOf(...pages: Summary[][]): SessionList {
  const call = async () => ({ sessions: pages.shift(), next: pages.length > 0 ? "more" : null });
  return new SessionList(call as Call, async () => {});
}

test("the list is its pages and the frames that came meanwhile, pinned first", async () => {
  const list = listOf(
    [summary({ sessionId: "pinned", pinned: true }), summary({ sessionId: "gone" })],
    [summary({ sessionId: "old", updatedAt: 1 })],
  );
  const loading = list.loader.load();
  const session = summary({ sessionId: "new", updatedAt: 2 });
  list.loader.receive([
    frame("session/added", { sessionId: "new", session }),
    frame("session/removed", { sessionId: "gone" }),
  ]);
  await loading;
  expect(list.get().sessions.map(({ sessionId }) => sessionId)).toEqual(["pinned", "new", "old"]);
});

test("an ask that is sent again is pending once, until it is resolved", async () => {
  const list = listOf([summary({ asks: [ask("a", 2)] })]);
  await list.loader.load();
  const pending = () => list.get().asks.map(({ askId }) => askId);
  list.loader.receive(
    [ask("a", 2), ask("b", 1)].map((ask) => frame("question/requested", { ask })),
  );
  expect(pending()).toEqual(["b", "a"]);
  list.loader.receive([frame("question/resolved", { askId: "a" })]);
  expect(pending()).toEqual(["b"]);
});

test("a delta changes nothing in the list", async () => {
  const list = listOf([summary()]);
  await list.loader.load();
  const before = list.get();
  list.loader.receive([frame("session/delta", { text: "more" })]);
  expect(list.get()).toBe(before);
});
