import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Client } from "./client";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

/** Answers each request with the next response; once they run out, the network fails. */
function network(...responses: (Response | null)[]): string[] {
  const bodies: string[] = [];
  vi.stubGlobal("fetch", async (_url: string, { body }: { body: string }) => {
    bodies.push(body);
    return responses.shift() ?? Promise.reject(new TypeError("Failed to fetch"));
  });
  return bodies;
}

test("a lost request is sent again unchanged, and its key stays out of the log", async () => {
  const answer = Response.json({ result: { ok: true, value: { models: [] } } });
  const bodies = network(null, new Response("", { status: 502 }), answer);
  const client = new Client("/api/");
  const value = client.call("provider.connect", { name: "openai", apiKey: "sk-secret" });
  await vi.runAllTimersAsync();
  expect(await value).toEqual({ models: [] });
  expect(bodies).toEqual([bodies[0], bodies[0], bodies[0]]);
  expect(bodies[0]).toContain("sk-secret");
  expect(client.log.get()).toHaveLength(2);
  expect(JSON.stringify(client.log.get())).not.toContain("sk-secret");
});

test("a refusal is an error with its code, and a host that stays away is unreachable", async () => {
  const error = { code: "busy", message: "Not now.", details: { kind: "session" } };
  network(Response.json({ result: { ok: false, error } }));
  const { call } = new Client("/api/");
  await expect(call("host.describe", {})).rejects.toMatchObject(error);
  const failure = call("host.describe", {}).catch((caught) => caught.code);
  await vi.runAllTimersAsync();
  expect(await failure).toBe("unreachable");
});

test.each([
  ["mcp.add", { server: "s", config: { env: { KEY: "hush" }, args: ["--key=hush"] } }],
  ["session.create", { mcpServers: { s: { headers: { Authorization: "hush" } } } }],
  ["notification.add", { appriseUrl: "ntfys://hush" }],
  ["mcp.login", { ok: true, value: { url: "https://login.example/?state=hush" } }],
  ["mcp.finishLogin", { address: "http://localhost/?code=hush" }],
  ["forge.add", { url: "https://git.example", token: "hush" }],
  ["demo.start", { ok: true, value: { link: "http://localhost/?token=hush" } }],
])("the secrets of %s stay out of the log", (method, body) => {
  const { log } = new Client("/api/");
  log.add("client-request", "r", method, body);
  expect(JSON.stringify(log.get())).toContain("••••");
  expect(JSON.stringify(log.get())).not.toContain("hush");
});

test("the log keeps the last 500 messages", () => {
  const { log } = new Client("/api/");
  for (let body = 1; body <= 501; body++) log.add("server-request", "r", "m", body);
  expect([log.get().length, log.get()[0]?.body]).toEqual([500, 2]);
});
