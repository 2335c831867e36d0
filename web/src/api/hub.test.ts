import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Hub, type Report } from "./hub";

interface Connection {
  request: { sessions: string[]; since: string };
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
    connections.push({ request: JSON.parse(init.body), signal: init.signal, send });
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

test("a refused cursor makes the tabs start over", async () => {
  status = 400;
  expect((await join()).reports).toContainEqual({ type: "reset" });
});
