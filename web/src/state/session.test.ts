import { beforeEach, expect, test, vi } from "vitest";
import type { Call } from "../api/client";
import { ApiError } from "../api/errors";
import type { AnyEvent, History, Input } from "../api/types";
import { Session } from "./session";
import { entry, event, frame, reply, summary } from "./testFixtures";

let paints: (() => void)[];

beforeEach(() => {
  paints = [];
  vi.stubGlobal("requestAnimationFrame", (paint: () => void) => paints.push(paint));
});

const said = (seq: number) => reply(seq, { kind: "text", text: `said ${seq}` });
const streamed = (...events: AnyEvent[]) =>
  events.map((event) => frame("session/event", { event }));
const seqs = (session: Session) => session.get().rows.map((row) => row.seq);
const delta = (text: string, reset = false) =>
  frame("session/delta", { kind: "text", text, reset });

function page(events: AnyEvent[], hasMore = false): History {
  const session = summary({ head: events.at(-1)?.seq ?? 1 });
  return { events, hasMore, session, cursor: "", inbox: [], todos: [], tasks: [] };
}

function sessionAnswering(...answers: (History | Error)[]): Session {
  const call = async () => {
    const answer = answers.shift();
    if (answer instanceof Error) throw answer;
    return answer;
  };
  return new Session("s", call as Call, async () => {});
}

test("frames that overlap the history are applied once, and later ones are not lost", async () => {
  const input = { inputId: "i" } as Input;
  const asked = event(3, "user/message", { inputId: "i" }, 1);
  const session = sessionAnswering(page([asked, said(4)]));
  const loading = session.loader.load();
  session.loader.receive(streamed(event(2, "input/queued", { input }), asked));
  session.loader.receive([delta("sai", true), ...streamed(said(4), said(5), said(5))]);
  await loading;
  for (const paint of paints) paint();
  expect(seqs(session)).toEqual([3, 4, 5]);
  expect(session.get().inbox).toEqual([]);
  expect(session.drafts.get().text).toBe("");
});

test("deltas reach the draft once a paint, and leave the snapshot alone", async () => {
  const session = sessionAnswering(page([]));
  await session.loader.load();
  const before = session.get();
  const heard: string[] = [];
  session.drafts.subscribe(() => heard.push(session.drafts.get().text));
  session.loader.receive([delta("void", true), delta("Hel", true), delta("lo")]);
  for (const paint of paints) paint();
  expect(session.get()).toBe(before);
  session.loader.receive(streamed(said(2)));
  expect(heard).toEqual(["Hello", ""]);
});

test("an edited input keeps its place in the inbox", async () => {
  const session = sessionAnswering(page([]));
  await session.loader.load();
  const input = (inputId: string, text: string) => ({ input: { inputId, text } as Input });
  session.loader.receive(
    streamed(
      event(2, "input/queued", input("a", "one")),
      event(3, "input/queued", input("b", "two")),
      event(4, "input/queued", input("c", "three")),
      event(5, "input/edited", input("a", "uno")),
      event(6, "input/removed", { inputId: "b" }),
    ),
  );
  expect(session.get().inbox.map(({ text }) => text)).toEqual(["uno", "three"]);
});

test("an entry on another branch reloads the history, and keeps what follows it", async () => {
  const sibling = { ...said(4), parent: 2 };
  const session = sessionAnswering(page([said(2), said(3)]), page([said(2), sibling]));
  await session.loader.load();
  session.loader.receive(streamed(sibling, said(5)));
  await vi.waitFor(() => expect(seqs(session)).toEqual([2, 4, 5]));
});

test("older pages go in front, once however often they are asked for", async () => {
  const session = sessionAnswering(page([said(4)], true), page([said(3)], true), page([said(2)]));
  await session.loader.load();
  const [newest] = session.get().rows;
  await Promise.all([session.loadOlder(), session.loadOlder()]);
  expect(seqs(session)).toEqual([3, 4]);
  await session.loadBackTo(1);
  expect(seqs(session)).toEqual([2, 3, 4]);
  expect(session.get().rows.at(-1)).toBe(newest);
});

test("a failed load can be tried again, and a removed session is missing", async () => {
  const todos = [{ text: "Test", state: "active" } as const];
  const session = sessionAnswering(new ApiError("unreachable", "Gone."), page([]));
  await session.loader.load();
  expect(session.get()).toMatchObject({ phase: "failed", error: "Gone." });
  await session.loader.load();
  session.loader.receive(streamed(entry(2, "todo/list", { todos })));
  expect(session.get()).toMatchObject({ phase: "ready", todos });
  session.loader.receive([frame("session/removed", {})]);
  expect(session.get().phase).toBe("missing");
});

test("a move of the head shows the other branch", async () => {
  const session = sessionAnswering(page([said(2), said(3)]), page([said(2)]));
  await session.loader.load();
  session.loader.receive(streamed(event(4, "head/moved", { head: 2 })));
  await vi.waitFor(() => expect(seqs(session)).toEqual([2]));
});

test("a draft does not outlive a reload that finds the turn over", async () => {
  const session = sessionAnswering(page([]), page([said(2)]));
  await session.loader.load();
  session.loader.receive([delta("sai", true)]);
  await session.loader.load();
  for (const paint of paints) paint();
  expect(session.drafts.get().text).toBe("");
});

test("an extension's notice keeps its place, once, when the history is loaded again", async () => {
  const notice = event(3, "extension/notice", { text: "Saved" });
  const session = sessionAnswering(page([said(2)]), page([said(2), said(4)]));
  await session.loader.load();
  session.loader.receive(streamed(notice));
  expect(seqs(session)).toEqual([2, 3]);
  await session.loader.load();
  session.loader.receive(streamed(notice));
  expect(seqs(session)).toEqual([2, 3, 4]);
});
