import { expect, test } from "vitest";
import { diffLines } from "./diffLines";

test("lines are numbered, and content that looks like a heading stays content", () => {
  const diff =
    "--- a/q.sql\n+++ b/q.sql\n@@ -7,2 +9,2 @@\n keep\n--- old\n\\ No newline\n+++ new\n";
  expect(diffLines(diff).slice(3)).toMatchObject([
    { kind: "context", text: "keep", number: 9 },
    { kind: "removed", text: "-- old", number: 8 },
    { kind: "heading" },
    { kind: "added", text: "++ new", number: 10 },
  ]);
});
