import { FolderGit2 } from "lucide-react";
import { definePanel } from "../../components/definePanel";

export { worktreesSection } from "./WorktreesSection";
export { WorktreeToggle } from "./WorktreeToggle";

export const worktreePanel = definePanel(
  FolderGit2,
  "Worktree",
  "工作树",
  () => import("./WorktreePanel"),
);
