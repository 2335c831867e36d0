import { Braces, type LucideIcon, ScanSearch, SquareTerminal } from "lucide-react";
import { type ComponentType, lazy } from "react";
import { defineStrings } from "../../i18n";
import type { Session } from "../../state/session";
import { Store } from "../../state/store";

export interface PanelProps {
  session: Session;
  /** The entry that the panel was opened for, if any. */
  entry?: number;
}

export interface PanelKind {
  Icon: LucideIcon;
  useTitle(): string;
  Body: ComponentType<PanelProps>;
}

function panel(
  Icon: LucideIcon,
  english: string,
  chinese: string,
  load: () => Promise<{ default: ComponentType<PanelProps> }>,
): PanelKind {
  return { Icon, useTitle: defineStrings(english, chinese), Body: lazy(load) };
}

/** What can open beside the conversation, in the order of the header's menu. */
export const PANELS = {
  tasks: panel(SquareTerminal, "Background tasks", "后台任务", () => import("./tasks/TasksPanel")),
  inspector: panel(ScanSearch, "Inspector", "检查器", () => import("./inspector/Inspector")),
  developer: panel(Braces, "Developer", "开发者", () => import("../developer/DeveloperPanel")),
};

export type PanelName = keyof typeof PANELS;

/** The panel that is open. Any view may set it. */
export const openPanel = new Store<{ name: PanelName; entry?: number } | null>(null);
