import { useEffect } from "react";
import { IS_APPLE } from "../components/device";
import { quickOpen } from "../features/files";
import { stepThroughSessions } from "../features/sidebar";
import { host } from "../state";
import { openDialog, openSearch } from "../state/layout";
import { togglePanel } from "../state/panel";
import { navigate, route, sessionIdIn } from "../state/router";
import { projectOf } from "../state/summary";

interface Shortcut {
  /** `command` is ⌘ on Apple's devices, and Ctrl elsewhere. */
  modifiers: readonly ("command" | "alt" | "shift")[];
  key: string;
  run(): void;
}

export const SHORTCUTS = {
  search: { modifiers: ["command"], key: "K", run: openSearch },
  newSession: { modifiers: ["command", "shift"], key: "O", run: startBesideCurrent },
  quickOpen: { modifiers: ["command"], key: "P", run: inSession(quickOpen) },
  terminal: { modifiers: ["command"], key: "J", run: inSession(() => togglePanel("terminal")) },
  previous: { modifiers: ["alt"], key: "ArrowUp", run: () => stepThroughSessions(-1) },
  next: { modifiers: ["alt"], key: "ArrowDown", run: () => stepThroughSessions(1) },
  inbox: { modifiers: ["command"], key: ".", run: () => navigate({ page: "inbox" }) },
  settings: { modifiers: ["command"], key: ",", run: () => navigate({ page: "settings" }) },
  help: { modifiers: ["command"], key: "/", run: () => openDialog.set("shortcuts") },
} satisfies Record<string, Shortcut>;

const KEY_CAPS: Record<string, string> = {
  ArrowUp: "↑",
  ArrowDown: "↓",
  ...(IS_APPLE
    ? { command: "⌘", alt: "⌥", shift: "⇧" }
    : { command: "Ctrl", alt: "Alt", shift: "Shift" }),
};

export function spell({ modifiers, key }: Shortcut): string {
  return [...modifiers, key].map((name) => KEY_CAPS[name] ?? name).join(IS_APPLE ? "" : "+");
}

function inSession(run: () => void): () => void {
  return () => sessionIdIn(route.get()) && run();
}

function startBesideCurrent(): void {
  const session = host.list.get().byId.get(sessionIdIn(route.get()) ?? "");
  navigate({ page: "welcome", cwd: session && projectOf(session) });
}

function matches({ modifiers, key }: Shortcut, event: KeyboardEvent): boolean {
  // Some keyboards need Shift to type punctuation at all.
  const shiftCounts = /^\w/.test(key);
  return (
    (IS_APPLE ? event.metaKey : event.ctrlKey) === modifiers.includes("command") &&
    event.altKey === modifiers.includes("alt") &&
    (!shiftCounts || event.shiftKey === modifiers.includes("shift")) &&
    event.key.toLowerCase() === key.toLowerCase()
  );
}

function onKeyDown(event: KeyboardEvent): void {
  if (event.defaultPrevented || event.isComposing) return;
  const shortcut = Object.values(SHORTCUTS).find((each) => matches(each, event));
  if (!shortcut) return;
  event.preventDefault();
  openDialog.set(null);
  shortcut.run();
}

export function useShortcuts(): void {
  useEffect(() => {
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
}
