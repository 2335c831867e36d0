import type { ComponentType } from "react";
import { agentsSection } from "../../features/agents";
import { forgesSection } from "../../features/git";
import { importSection } from "../../features/imports";
import { mcpSection } from "../../features/mcp";
import { notificationsSection } from "../../features/notifications";
import { phoneSection } from "../../features/pairing";
import { providersSection } from "../../features/providers";
import {
  appearanceSection,
  backupSection,
  defaultsSection,
  rulesSection,
  sandboxSection,
  signInsSection,
} from "../../features/settings";
import { worktreesSection } from "../../features/worktrees";

export interface Section {
  useTitle(): string;
  Body: ComponentType;
}

/** In the order of their tabs. The key is the last part of the section's address. */
export const SECTIONS: Record<string, Section> = {
  providers: providersSection,
  agents: agentsSection,
  mcp: mcpSection,
  defaults: defaultsSection,
  rules: rulesSection,
  sandbox: sandboxSection,
  notifications: notificationsSection,
  phone: phoneSection,
  "sign-ins": signInsSection,
  worktrees: worktreesSection,
  forges: forgesSection,
  import: importSection,
  backup: backupSection,
  appearance: appearanceSection,
};
