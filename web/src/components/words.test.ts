import { expect, test } from "vitest";
import { splitWords } from "./words";

test("quotes hold words together, and nothing is expanded", () => {
  expect(splitWords(` a "b c" --x='d "e"' "" $HOME`)).toEqual([
    "a",
    "b c",
    '--x=d "e"',
    "",
    "$HOME",
  ]);
  expect(splitWords(" ")).toEqual([]);
  expect(splitWords("it's")).toBeNull();
});
