import { expect, test } from "vitest";
import { correctLinks } from "./links";

test("links to a moved port are corrected, except in blocks of code", () => {
  const servers = [
    { port: 5173, publicPort: 40001 },
    { port: 8000, publicPort: 8000 },
  ];
  const kept =
    "http://localhost:51730 http://127.0.0.1:8000\n```\ncurl http://localhost:5173\n```\n";
  expect(correctLinks(`${kept}[app](http://127.0.0.1:5173/a?b)`, servers)).toBe(
    `${kept}[app](http://localhost:40001/a?b)`,
  );
});
