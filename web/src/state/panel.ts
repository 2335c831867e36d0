import { narrow } from "./layout";
import { route, sessionIdIn } from "./router";
import { Store } from "./store";

export type PanelName =
  | "changes"
  | "git"
  | "files"
  | "terminal"
  | "preview"
  | "branches"
  | "team"
  | "goal"
  | "scripts"
  | "worktree"
  | "mcp"
  | "extensions"
  | "tasks"
  | "inspector"
  | "developer";

/** What a panel was opened for. */
export interface PanelTarget {
  entry?: number;
  /** A file, from the session's folder. */
  path?: string;
  /** What the review compares, unless `entry` names a turn. */
  compare?: "session" | "uncommitted" | "branch";
}

/** The panel that is open. Any view may set it. */
export const openPanel = new Store<(PanelTarget & { name: PanelName }) | null>(null);

export function togglePanel(name: PanelName): void {
  openPanel.set(openPanel.get()?.name === name ? null : { name });
}

let keptFor: string | null = null;

/** For a link to a session: the panel stays open there, unless it would cover the page. */
export function leavePanelFor(sessionId: string): void {
  if (narrow.get()) openPanel.set(null);
  else keptFor = sessionId;
}

/** What a panel shows belongs to its session, so it closes when that is left. */
export function closePanelOnLeaving(): void {
  if (sessionIdIn(route.get()) !== keptFor) openPanel.set(null);
  keptFor = null;
}
