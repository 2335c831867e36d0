import type { Summary, Usage } from "../../api/types";
import type { SessionListSnapshot } from "../../state/sessionList";
import { lineageOf } from "../../state/summary";

/** What a session has used together with its descendants, or null if it has none. */
export function usageWithChildren(summary: Summary, list: SessionListSnapshot): Usage | null {
  const descendants = list.sessions.filter(
    ({ parentId }) =>
      parentId !== null &&
      lineageOf(parentId, list.byId).some(({ sessionId }) => sessionId === summary.sessionId),
  );
  if (descendants.length === 0) return null;
  return descendants.map(({ usage }) => usage).reduce(sum, summary.usage);
}

function sum(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens,
    cacheWriteTokens: a.cacheWriteTokens + b.cacheWriteTokens,
    cost: a.cost === null && b.cost === null ? null : (a.cost ?? 0) + (b.cost ?? 0),
  };
}
