import { expect, test } from "vitest";
import { completed, parseCommand, suggestCommands, type Trigger, triggerAt } from "./completion";

test.each([
  ["@src/a", "@src/a"],
  ["看看@文件", "@文件"],
  ["(see @", "@"],
  ["/mo", "/mo"],
  ["me@example.org", null],
  ["and/or", null],
  ["/etc/hosts", null],
  ["@done ", null],
])("%j completes %j", (text, expected) => {
  const trigger = triggerAt(text, text.length);
  expect(trigger && trigger.sign + trigger.query).toBe(expected);
});

test("a word is completed in the middle of the text", () => {
  const text = "read @pa first";
  const trigger = triggerAt(text, 8) as Trigger;
  expect(completed(text, trigger, "@a.py")).toEqual({ text: "read @a.py first", caret: 11 });
});

test("a command may have lines of arguments, and a path is no command", () => {
  expect(parseCommand("/title one\ntwo")).toEqual({ name: "title", args: "one\ntwo" });
  expect([parseCommand("/etc/hosts is wrong"), parseCommand(" /usage")]).toEqual([null, null]);
});

test("a command that is typed in full comes before a longer one", () => {
  const names = ["remodel", "model", "title", "mode"];
  const commands = names.map((name) => ({ name, usage: "", description: "" }));
  const words = suggestCommands(commands, "mode").map(({ word }) => word);
  expect(words).toEqual(["/mode", "/model", "/remodel"]);
});
