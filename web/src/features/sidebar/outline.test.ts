import { expect, test } from "vitest";
import type { Summary } from "../../api/types";
import { summary } from "../../state/testFixtures";
import { type Folding, outline } from "./outline";

function session(sessionId: string, fields: Partial<Summary> = {}): Summary {
  return summary({ sessionId, cwd: "/a", status: "idle", archived: false, ...fields });
}

function drawn(sessions: Summary[], folding: Partial<Folding> = {}, current?: string): string[] {
  return outline(sessions, { open: {}, shown: {}, ...folding }, current).map((line) => {
    if (line.kind === "session") return "-".repeat(line.depth) + line.key;
    return line.kind === "group" ? `[${line.group}]` : `+${line.hidden}`;
  });
}

test("children follow their parent from any folder, unless pinned, archived or orphaned", () => {
  const sessions = [
    session("star", { parentId: "lead", pinned: true }),
    session("old", { parentId: "lead", archived: true }),
    session("grandchild", { parentId: "child" }),
    session("child", { parentId: "lead", cwd: "/worktree" }),
    session("orphan", { parentId: "deleted", cwd: "/b" }),
    session("lead"),
  ];
  expect(drawn(sessions, { open: { archived: true } }).join(" ")).toBe(
    "[pinned] star [/b] orphan [/a] lead -child --grandchild [archived] old",
  );
});

test("a session in a worktree is listed under the folder that it came from", () => {
  const worktree = { origin: "/a" } as Summary["worktree"];
  const sessions = [session("apart", { cwd: "/trees/1", worktree }), session("plain")];
  expect(drawn(sessions).join(" ")).toBe("[/a] apart plain");
});

test("a long group hides its tail, but not what is open or at work", () => {
  const sessions = ["new", "idle", "open", "older"].map((id) => session(id));
  sessions.push(session("busy", { status: "running", parentId: "older" }), session("last"));
  expect(drawn(sessions, { shown: { "/a": 1 } }, "open").join(" ")).toBe(
    "[/a] new open older -busy +2",
  );
});

test("sessions at work keep their places, whichever spoke last", () => {
  const first = session("first", { status: "running", createdAt: 1, cwd: "/b" });
  const second = session("second", { status: "running", createdAt: 2 });
  expect(drawn([first, second])).toEqual(drawn([second, first]));
});
