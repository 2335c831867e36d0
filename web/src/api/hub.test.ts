import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Hub, type Report } from "./hub";

interface Connection {
  request: { sessions: string[]; since: string; looking?: string[] };
  at: number;
  signal: AbortSignal;
  send(text: string): Promise<unknown>;
}

let connections: Connection[];
let status: number;
let hub: Hub;

const settle = () => vi.advanceTimersByTimeAsync(0);
const open = () => connections.filter(({ signal }) => !signal.aborted);

beforeEach(() => {
  vi.useFakeTimers();
  connections = [];
  status = 200;
  hub = new Hub("/api/");
  vi.stubGlobal("fetch", async (url: string, init: { body: string; signal: AbortSignal }) => {
    if (url.endsWith("list")) return Response.json({ result: { value: { cursor: "start" } } });
    const { readable, writable } = new TransformStream();
    const writer = writable.getWriter();
    const send = (text: string) => writer.write(new TextEncoder().encode(text)).then(settle);
    connections.push({ request: JSON.parse(init.body), at: Date.now(), signal: init.signal, send });
    return new Response(readable, { status });
  });
});

afterEach(() => void vi.useRealTimers());

async function join(...sessions: string[]) {
  const reports: Report[] = [];
  const tab = (report: Report) => void reports.push(report);
  hub.handle(tab, { type: "watch", sessions, ticket: 1 });
  await settle();
  return {
    reports,
    leave: () => hub.handle(tab, { type: "leave" }),
    look: (sessionId: string) => hub.handle(tab, { type: "look", sessionId }),
    status: () => reports.findLast((report) => report.type === "status")?.status,
    rpcIds: () =>
      reports
        .flatMap((report) => ("frames" in report ? report.frames : []))
        .map(({ rpcId }) => rpcId),
  };
}

function sse(id: string, method: string, sessionId: string): string {
  return `id: ${id}\ndata: ${JSON.stringify({ rpcId: id, method, payload: { sessionId } })}\n\n`;
}

test("tabs share one connection, and each gets the events of its own sessions", async () => {
  const [first, second] = [await join("a"), await join("b")];
  expect(open().map(({ request }) => request)).toEqual([{ sessions: ["a", "b"], since: "start" }]);
  await open()[0]?.send(sse("1", "session/event", "a") + sse("2", "session/status", "a"));
  expect([first.rpcIds(), second.rpcIds()]).toEqual([["1", "2"], ["2"]]);
  expect(second.reports).toContainEqual({ type: "watching", ticket: 1 });
  first.leave();
  expect(open()).toHaveLength(1);
  second.leave();
  expect(open()).toHaveLength(0);
});

test("silence is noticed within 5 s, and the stream resumes after the last whole frame", async () => {
  const tab = await join("a");
  await open()[0]?.send(`${sse("1", "session/event", "a")}id: 2\ndata: {"cut`);
  await vi.advanceTimersByTimeAsync(5_000);
  expect(tab.status()).toBe("lost");
  expect(open().map(({ request }) => request.since)).toEqual(["1"]);
  await open()[0]?.send(": beat\n\n");
  expect(tab.status()).toBe("live");
});

test("a beating stream is never opened again", async () => {
  await join();
  for (let beat = 0; beat < 10; beat++) {
    await open()[0]?.send(": beat\n\n");
    await vi.advanceTimersByTimeAsync(2_000);
  }
  expect(connections).toHaveLength(1);
});

test("a tab that is not signed in is told, and the hub stops trying", async () => {
  status = 401;
  const tab = await join();
  await vi.advanceTimersByTimeAsync(60_000);
  expect([tab.status(), connections.length]).toEqual(["unauthorized", 1]);
});

test("a tab that has just signed in is not told of an earlier refusal", async () => {
  status = 401;
  await join();
  expect((await join()).status()).toBe("unauthorized");
  status = 200;
  const tab = await join();
  await open()[0]?.send(": beat\n\n");
  expect(tab.reports.filter(({ type }) => type === "status")).toEqual([
    { type: "status", status: "live" },
  ]);
});

test("a tab that wakes from sleep reconnects at once, but not if the stream is fresh", async () => {
  await join();
  await open()[0]?.send(": beat\n\n");
  hub.handle(() => {}, { type: "wake" });
  expect(connections).toHaveLength(1);
  vi.setSystemTime(Date.now() + 60_000);
  hub.handle(() => {}, { type: "wake" });
  expect([connections.length, open().length]).toEqual([2, 1]);
});

test.each([
  [0, [125, 250, 500, 1_000, 2_000, 4_000, 4_000]],
  [1, [250, 500, 1_000, 2_000, 4_000, 8_000, 8_000]],
])("tries back off to a ceiling, by a random part (%d) of each delay", async (random, delays) => {
  vi.spyOn(Math, "random").mockReturnValue(random);
  status = 502;
  await join();
  await vi.advanceTimersByTimeAsync(30_000);
  const gaps = connections.slice(1, 8).map(({ at }, index) => at - (connections[index]?.at ?? 0));
  expect(gaps).toEqual(delays);
});

test("a refused cursor makes the tabs start over", async () => {
  status = 400;
  expect((await join()).reports).toContainEqual({ type: "reset" });
});

test("a look is passed on until its tab leaves, or has long been silent", async () => {
  const [leaving, crashing] = [await join("a"), await join("b")];
  const looking = () => settle().then(() => open().map(({ request }) => request.looking));
  leaving.look("a");
  crashing.look("b");
  expect(await looking()).toEqual([["a", "b"]]);
  leaving.leave();
  expect(await looking()).toEqual([["b"]]);
  vi.setSystemTime(Date.now() + 180_000);
  await join("c");
  expect(await looking()).toEqual([undefined]);
});
