import type { ComponentType } from "react";
import { imports } from "../import/ImportSection";
import { agents } from "../integrations/agents/AgentsSection";
import { mcp } from "../integrations/mcp/McpSection";
import { notifications } from "../notifications/NotificationsSection";
import { worktrees } from "../worktrees/WorktreesSection";
import { appearance } from "./AppearanceSection";
import { backup } from "./BackupSection";
import { defaults } from "./DefaultsSection";
import { providers } from "./ProvidersSection";
import { rules } from "./RulesSection";
import { sandbox } from "./SandboxSection";

export interface Section {
  useTitle(): string;
  Body: ComponentType;
}

/** In the order of their tabs. The key is the last part of the section's address. */
export const SECTIONS: Record<string, Section> = {
  providers,
  agents,
  mcp,
  defaults,
  rules,
  sandbox,
  notifications,
  worktrees,
  import: imports,
  backup,
  appearance,
};
