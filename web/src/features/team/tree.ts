/** A team, as the list of sessions has it. */
import type { Summary } from "../../api/types";
import type { SessionListSnapshot } from "../../state/sessionList";
import { lineageOf } from "../../state/summary";

export interface Member {
  session: Summary;
  /** For each level below the root, whether a sibling follows there. It draws the tree's lines. */
  branches: readonly boolean[];
}

/** The whole tree to which a session belongs: each member, then its children, oldest first. */
export function teamOf(sessionId: string, { sessions, byId }: SessionListSnapshot): Member[] {
  const root = lineageOf(sessionId, byId).at(-1);
  if (!root) return [];
  const childrenOf = new Map<string | null, Summary[]>();
  for (const session of sessions) {
    if (session === root) continue;
    const siblings = childrenOf.get(session.parentId);
    if (siblings) siblings.push(session);
    else childrenOf.set(session.parentId, [session]);
  }

  function from(session: Summary, branches: boolean[]): Member[] {
    const children = childrenOf.get(session.sessionId)?.sort(byAge) ?? [];
    const below = children.flatMap((child, index) =>
      from(child, [...branches, index < children.length - 1]),
    );
    return [{ session, branches }, ...below];
  }

  return from(root, []);
}

function byAge(a: Summary, b: Summary): number {
  return a.createdAt - b.createdAt || a.sessionId.localeCompare(b.sessionId);
}

export const STATES = [
  "asking",
  "running",
  "delayed",
  "waiting",
  "failed",
  "stopped",
  "done",
  "idle",
] as const;
export type State = (typeof STATES)[number];

export function stateOf({ asks, status, stopped, lastOutcome, startup, wait }: Summary): State {
  if (asks.length > 0) return "asking";
  if (wait) return "delayed";
  if (status === "running") return "running";
  if (status === "waiting_for_children") return "waiting";
  if (stopped && lastOutcome !== "failed") return "stopped";
  if (lastOutcome === "failed" || lastOutcome === "limit" || startup.error) return "failed";
  return lastOutcome === "completed" ? "done" : "idle";
}
