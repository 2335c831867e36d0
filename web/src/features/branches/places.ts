/** Which entry a person means when they point at a message. */
import type { AnyEvent, Node } from "../../api/types";

const ROOT = 1;

const BEGINS_A_STEP = new Set<string>([
  "turn/start",
  "user/message",
  "assistant/message",
  "context/summary",
]);

/** The last entry that belongs with a reply: its calls' results, and the end of its turn. */
export function endOfStep(entries: readonly AnyEvent[], reply: number): number {
  const later = entries.filter(({ seq }) => seq > reply);
  const next = later.find(({ type }) => BEGINS_A_STEP.has(type));
  return next?.parent ?? later.at(-1)?.seq ?? reply;
}

/** The entry before a user's message, and before the turn that it opened. */
export function beforeMessage(entries: readonly AnyEvent[], parent = ROOT): number {
  const above = entries.find(({ seq }) => seq === parent);
  return above?.type === "turn/start" ? (above.parent ?? ROOT) : parent;
}

/** Where a flip to the node `entry` puts the head. */
export function newestBelow(nodes: readonly Node[], entry: number): number {
  const below = new Set<number | undefined>();
  let newest = entry;
  for (const node of nodes) {
    if (node.entry !== entry && !below.has(node.parent)) continue;
    below.add(node.entry);
    newest = Math.max(newest, node.end);
  }
  return newest;
}
