import { FileDiff, GitBranch } from "lucide-react";
import { panel } from "../session/panelKind";

export const branchPanels = {
  changes: panel(FileDiff, "Changes", "更改", () => import("../changes/ChangesPanel")),
  branches: panel(GitBranch, "Branches", "分支", () => import("./tree/TreePanel")),
};
