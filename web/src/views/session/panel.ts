import { Braces, ScanSearch, SquareTerminal } from "lucide-react";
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
