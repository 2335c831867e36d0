import type { Node } from "../../../api/types";

/** How many nodes of a plain stretch show at each of its ends. */
const STRETCH_ENDS = 3;

/** Nodes that follow one another with no fork between them, and the alternatives after the last. */
export interface Limb {
  nodes: Node[];
  forks: Limb[];
}

/** `nodes` are oldest first, so each comes after its parent. */
export function limbsOf(nodes: readonly Node[]): Limb {
  const children = new Map<number | undefined, number>();
  for (const { parent } of nodes) children.set(parent, (children.get(parent) ?? 0) + 1);
  const trunk: Limb = { nodes: [], forks: [] };
  const limbOf = new Map<number | undefined, Limb>();
  for (const node of nodes) {
    const above = limbOf.get(node.parent) ?? trunk;
    const limb: Limb = children.get(node.parent) === 1 ? above : { nodes: [], forks: [] };
    if (limb !== above) above.forks.push(limb);
    limb.nodes.push(node);
    limbOf.set(node.entry, limb);
  }
  return trunk;
}

/** A limb's nodes, with the middle of a long one put away in arrays, except what `stays`. */
export function abridged(
  nodes: readonly Node[],
  stays: (node: Node) => boolean,
): (Node | Node[])[] {
  const parts: (Node | Node[])[] = [];
  for (const [index, node] of nodes.entries()) {
    const last = parts.at(-1);
    if (index < STRETCH_ENDS || index >= nodes.length - STRETCH_ENDS || stays(node))
      parts.push(node);
    else if (Array.isArray(last)) last.push(node);
    else parts.push([node]);
  }
  return parts.flatMap((part) =>
    Array.isArray(part) && part.length <= STRETCH_ENDS ? part : [part],
  );
}

export function nodeAt(nodes: readonly Node[], entry: number): Node | undefined {
  return nodes.findLast((node) => node.entry <= entry && entry <= node.end);
}
