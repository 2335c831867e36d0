import { FileDiff } from "lucide-react";
import { definePanel } from "../../components/definePanel";
import { lazyPart } from "../../components/lazyPart";

export { type FileChoice, RestoreOffer, RestoreReport } from "./Restore";

export const changesPanel = definePanel(
  FileDiff,
  "Changes",
  "更改",
  () => import("./review/ChangesPanel"),
  { fills: true },
);
export const TurnChanges = lazyPart(() => import("./TurnChanges"));
