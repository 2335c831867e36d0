import { expect, test } from "vitest";
import { ownerOf, splitPairs } from "./entries";

test("a value may hold the separator, and a line without one is refused", () => {
  expect(splitPairs("A=b=c\r\n\n B = \n", "=")).toEqual({ A: "b=c", B: "" });
  expect(splitPairs("Bearer abc", ":")).toBeNull();
});

test("only the home's file and a project's .mcp.json can be changed", () => {
  expect(ownerOf("/data/covey/mcp.json")).toEqual({ project: null });
  expect(ownerOf("/code/app/.mcp.json")).toEqual({ project: "/code/app/" });
  expect(ownerOf("/code/app/.cursor/mcp.json")).toBeNull();
});
