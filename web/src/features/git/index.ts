import { GitBranch } from "lucide-react";
import { lazy } from "react";
import { definePanel } from "../../components/definePanel";
import { lazyPart } from "../../components/lazyPart";
import { useChipStrings } from "./GitChip";

export { FromForgeButton } from "./FromForgeButton";
export { GitChip } from "./GitChip";
export { gitChanged, useGitStatus } from "./status";

export const gitPanel = definePanel(GitBranch, "Git", "Git", () => import("./GitPanel"));

export const SquashDialog = lazyPart(() => import("./SquashDialog"));

export const forgesSection = {
  useTitle: () => useChipStrings().forges,
  Body: lazy(() => import("./ForgesSection")),
};
