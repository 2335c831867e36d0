import { expect, test } from "vitest";
import { fileInCode, fileInUrl, PATH_AND_LINE } from "./fileLinks";

test.each([
  ["src/app.py:12", { path: "src/app.py", line: 12, lastLine: 12 }],
  ["app.py:12:5", { path: "app.py", line: 12, lastLine: 12 }],
  ["app/[id]/page.tsx:3-9", { path: "app/[id]/page.tsx", line: 3, lastLine: 9 }],
  ["文档/说明.md:2", { path: "文档/说明.md", line: 2, lastLine: 2 }],
  ["/tmp/shot.png", { path: "/tmp/shot.png" }],
  ["console.log", null],
  ["localhost:3000", null],
  ["example.com:443", null],
  ["127.0.0.1:80", null],
  ["https://example.com/a.js", null],
  ["src/*.ts", null],
])("the code %s", (code, place) => {
  expect(fileInCode(code)).toEqual(place);
});

test.each([
  ["my%20notes.md#L3-L5", { path: "my notes.md", line: 3, lastLine: 5 }],
  ["file:///tmp/a.png", { path: "/tmp/a.png" }],
  ["guide.md#install", { path: "guide.md" }],
  ["#install", null],
  ["//example.com/a.png", null],
  ["javascript:alert(1)", null],
  ["tel:123", null],
])("the address %s", (url, place) => {
  expect(fileInUrl(url)).toEqual(place);
});

test("in prose, a path ends before its punctuation", () => {
  expect("See (src/a.ts:4), at 12:30 in v1.2:3.".split(PATH_AND_LINE)).toEqual([
    "See (",
    "src/a.ts:4",
    "), at 12:30 in v1.2:3.",
  ]);
});
