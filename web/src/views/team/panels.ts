import { FileTerminal, FolderGit2, Target, Users } from "lucide-react";
import { panel } from "../session/panelKind";

export const teamPanels = {
  team: panel(Users, "Team", "团队", () => import("./TeamPanel")),
  goal: panel(Target, "Goal", "目标", () => import("./goal/GoalPanel")),
  scripts: panel(FileTerminal, "Scripts", "脚本", () => import("../scripts/ScriptsPanel")),
  worktree: panel(FolderGit2, "Worktree", "工作树", () => import("../worktrees/WorktreePanel")),
};
