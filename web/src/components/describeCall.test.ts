import { expect, test } from "vitest";
import { plainName, subjectOf, verbOf } from "./describeCall";

test.each([
  ["read", '{"limit":5,"path":"/app/src/a.py"}', "src/a.py"],
  ["read", '{"path":"/application/a.py"}', "/application/a.py"],
  ["bash", '{"command":"make\\n  test"}', "make test"],
  ["grep", '{"pattern":"x","path":null}', "x"],
  ["todo", '{"todos":[{"text":"A","state":"done"},{"text":"B","state":"active"}]}', "B"],
  ["constructor", '{"repo":"a","deep":{"b":1},"number":7}', "a · 7"],
  ["write", '{"path":"a', '{"path":"a'],
  ["write", "null", "null"],
  ["apply_patch", '{"input":"*** Add File: /app/a\\n+x\\n*** Delete File: b"}', "a, b"],
  ["job", "", ""],
  ["worktree", '{"session_id":"abc","action":"merge"}', "merge"],
  ["create_session", '{"prompt":"Do it all","title":"Docs"}', "Docs"],
  ["mcp__covey__send_message", '{"session_id":"abc","text":"Hurry"}', "Hurry"],
  ["run_script", '{"path":"review.py","args":["a","b"]}', "review.py · a b"],
  ["Task", '{"prompt":"Look everywhere","description":"Survey"}', "Survey"],
])("%s %s is about %j", (name, written, subject) => {
  expect(subjectOf({ kind: "call", id: "c", name, arguments: written }, "/app")).toBe(subject);
});

test("an MCP tool is named by its server", () => {
  expect(plainName("mcp__git_hub__list__all")).toBe("git_hub · list__all");
});

test("a team tool has its verb when another agent calls it", () => {
  const call = { kind: "call", id: "c", name: "mcp__covey__send_message", arguments: "" } as const;
  expect(verbOf(call, new Map([["send_message", "Message"]]))).toBe("Message");
});
