import { GitBranch } from "lucide-react";
import { lazy } from "react";
import { definePanel } from "../../components/definePanel";

export { BranchActions, BranchMenu } from "./BranchActions";
export { ForkOrigin } from "./ForkOrigin";
export { MoveStatus } from "./MoveStatus";
export { moverOf } from "./mover";
export { SiblingSwitch, useSiblings } from "./SiblingSwitch";
export { useScrollAfterMove } from "./useScrollAfterMove";

export const branchesPanel = definePanel(
  GitBranch,
  "Branches",
  "分支",
  () => import("./tree/TreePanel"),
);
export const MessageEditor = lazy(() => import("./MessageEditor"));
