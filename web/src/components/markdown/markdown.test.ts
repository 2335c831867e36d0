import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import ReactMarkdown from "react-markdown";
import { expect, test } from "vitest";
import { splitBlocks } from "./blocks";
import { PLUGINS } from "./plugins";

function html(text: string): string {
  const element = createElement(ReactMarkdown, { remarkPlugins: PLUGINS }, text);
  return renderToStaticMarkup(element).replaceAll(">\n<", "><");
}

const PARTS = [
  "A paragraph\nof two lines.",
  "# Heading",
  "- one\n\n- two\n\n  more of two",
  "1. first\n\n   ```sh\n   a\n\n   b\n   ```\n\n2. second",
  "- ```\n  a\n  ```",
  "```\ncode\n\nmore\n    ```\n\nstill\n```",
  "````md\n```js\n\nx\n```\n\ny\n````",
  "$$\na\n\nb\n$$",
  "| a | b |\n|---|---|\n| 1 | 2 |",
  "> quoted\n\n> again",
  "See [it][ref].",
  "[ref]: https://example.com",
];

test("blocks render alone as they do together", () => {
  for (const first of PARTS) {
    for (const second of PARTS) {
      const text = `${first}\n\n${second}\n`;
      expect(splitBlocks(text).map(html).join(""), text).toBe(html(text));
    }
  }
});

test("a finished block stays as it is while the text grows", () => {
  expect(splitBlocks("One.\n\n```\na\n\nb\n```\n\nTw")).toEqual([
    "One.\n\n",
    "```\na\n\nb\n```\n\n",
    "Tw",
  ]);
});

test.each(["So $x^2$ grows.", "So \\(x^2\\) grows.", "\\[\nx^2\n\\]", "$$x^2$$", "面积是$x^2$。"])(
  "%j holds maths",
  (text) => expect(html(text)).toMatch(/language-math[^>]*>x\^2</),
);

test.each([
  "Use $$ for the PID, and $$ again.",
  "kill $$; wait $$",
  "$$ is the PID",
  "用$$表示进程，$$也是",
])("%j stays as it is", (text) => expect(html(text)).toBe(`<p>${text}</p>`));

test.each([
  "It costs $5 or $10.",
  "From $5-$10, or 5$ to 10$.",
  "Set $HOME/$USER and $A:$B.",
  "`$x$` and `\\(y\\)`",
  "    echo $x$",
  "Pay $5 for `a$`.",
  "A note \\[1\\] here.",
])("%j holds no maths", (text) => {
  expect(html(text)).not.toContain("language-math");
  expect(html(text)).not.toContain("$$");
});
