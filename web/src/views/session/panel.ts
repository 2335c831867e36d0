import { Braces, ScanSearch, SquareTerminal } from "lucide-react";
import { narrow } from "../../app/layout";
import { route, sessionIdIn } from "../../app/router";
import { Store } from "../../state/store";
import { branchPanels } from "../branches/panels";
import { integrationPanels } from "../integrations/panels";
import { teamPanels } from "../team/panels";
import { panel } from "./panelKind";

export type { PanelProps } from "./panelKind";

/** What can open beside the conversation, in the order of the header's menu. */
export const PANELS = {
  ...branchPanels,
  ...teamPanels,
  ...integrationPanels,
  tasks: panel(SquareTerminal, "Background tasks", "后台任务", () => import("./tasks/TasksPanel")),
  inspector: panel(ScanSearch, "Inspector", "检查器", () => import("./inspector/Inspector")),
  developer: panel(Braces, "Developer", "开发者", () => import("../developer/DeveloperPanel")),
};

export type PanelName = keyof typeof PANELS;

/** The panel that is open. Any view may set it. */
export const openPanel = new Store<{ name: PanelName; entry?: number } | null>(null);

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
