import { expect, test } from "vitest";
import type { Node } from "../../../api/types";
import { newestBelow } from "../places";
import { abridged, limbsOf } from "./layout";

const node = (entry: number, parent?: number): Node => ({
  entry,
  end: entry,
  kind: "user",
  parent,
});
const FORKED = [node(2), node(3, 2), node(4, 3), node(5, 2), node(6, 4)];

test("a tree is cut only where it forks", () => {
  const { nodes, forks } = limbsOf(FORKED);
  expect(nodes).toEqual([node(2)]);
  expect(forks.map((limb) => limb.nodes.map(({ entry }) => entry))).toEqual([[3, 4, 6], [5]]);
});

test("a flip ends at the newest entry below its sibling", () => {
  expect([newestBelow(FORKED, 3), newestBelow(FORKED, 5)]).toEqual([6, 5]);
});

test("the middle of a long limb is put away, except for what must stay", () => {
  const nodes = Array.from({ length: 20 }, (_, index) => node(index));
  const parts = abridged(nodes, ({ entry }) => entry === 5);
  const shown = parts.map((part) => (Array.isArray(part) ? `${part.length} more` : part.entry));
  expect(shown).toEqual([0, 1, 2, 3, 4, 5, "11 more", 17, 18, 19]);
});
