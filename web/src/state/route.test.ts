import { expect, test } from "vitest";
import { hrefOf, parseRoute, type Route } from "./route";

test.each<Route>([
  { page: "welcome", cwd: "/home/a b/项目?#&" },
  { page: "session", sessionId: "abc", entry: 12 },
  { page: "settings", section: "rules" },
  { page: "inbox" },
])("the link to $page leads back to it", (route) => {
  expect(parseRoute(hrefOf(route))).toEqual(route);
});

test("an unknown address leads to the welcome page", () => {
  expect(parseRoute("#/nowhere/%").page).toBe("welcome");
});
