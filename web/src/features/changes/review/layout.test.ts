import { expect, test } from "vitest";
import { numberOf, parse, piecesOf, sectionsOf } from "./layout";
import { tokensOf } from "./tokens";

const BEFORE = Array.from({ length: 12 }, (_, index) => `old ${index + 1}\n`).join("");
const PATCH = "@@ -3,2 +3,3 @@\n-old 3\n-old 4\n+new 3\n+new 4\n+--- x\n@@ -9 +10 @@\n-old 9\n+?\n";

test("opened context has the numbers of the new file, and no line shows twice", () => {
  const diff = parse(PATCH, BEFORE, true);
  expect(sectionsOf(diff, []).map(({ hidden }) => hidden)).toEqual([2, 4, 3]);
  const lines = sectionsOf(diff, [3, 3, 3]).flatMap((section) => section.lines);
  const kept = lines.filter(({ type }) => type !== "delete");
  expect(kept.map(numberOf)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13]);
  expect(kept.at(-1)?.content).toBe("old 12");
});

test("a line stands beside the one it replaces, with only the changed word marked", () => {
  const diff = parse(PATCH, BEFORE, true);
  const [piece = []] = piecesOf(diff.hunks[0]?.changes ?? [], diff, true);
  expect(piece.map(({ content }) => content)).toEqual([
    "old 3",
    "new 3",
    "old 4",
    "new 4",
    "--- x",
  ]);
  const marks = tokensOf(piece, diff.partners, undefined).new[3]?.filter((it) => it.className);
  expect(marks?.map(({ value }) => value)).toEqual(["new"]);
});
