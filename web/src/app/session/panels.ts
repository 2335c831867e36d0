import type { Panel } from "../../components/definePanel";
import { branchesPanel } from "../../features/branches";
import { changesPanel } from "../../features/changes";
import { developerPanel } from "../../features/developer";
import { extensionsPanel } from "../../features/extensions";
import { filesPanel } from "../../features/files";
import { gitPanel } from "../../features/git";
import { goalPanel } from "../../features/goals";
import { inspectorPanel } from "../../features/inspector";
import { mcpPanel } from "../../features/mcp";
import { previewPanel } from "../../features/preview";
import { scriptsPanel } from "../../features/scripts";
import { tasksPanel } from "../../features/tasks";
import { teamPanel } from "../../features/team";
import { terminalPanel } from "../../features/terminal";
import { worktreePanel } from "../../features/worktrees";
import type { PanelName } from "../../state/panel";

/** What can open beside the conversation, in the order of the header's menu. */
export const PANELS: Record<PanelName, Panel> = {
  changes: changesPanel,
  git: gitPanel,
  files: filesPanel,
  terminal: terminalPanel,
  preview: previewPanel,
  branches: branchesPanel,
  team: teamPanel,
  goal: goalPanel,
  scripts: scriptsPanel,
  worktree: worktreePanel,
  mcp: mcpPanel,
  extensions: extensionsPanel,
  tasks: tasksPanel,
  inspector: inspectorPanel,
  developer: developerPanel,
};
