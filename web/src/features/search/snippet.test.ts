import { expect, test } from "vitest";
import { withoutMarks } from "./snippet";

test.each([
  ["…even**, at **$5** in `split`", "…even, at $5 in split"],
  ["## Plan See [the guide](https://a.example/b).", "Plan See the guide."],
  ["Here: ```python def f(): ``` Done", "Here: def f(): Done"],
  ["| People | Pays | |---|---| | 2 | $3 |", "People · Pays · 2 · $3"],
  ["2**8, a ** b, a || b, f[0](x) # note", "2**8, a ** b, a || b, f[0](x) # note"],
])("%s reads as %s", (snippet, plain) => {
  expect(withoutMarks(snippet)).toBe(plain);
});
