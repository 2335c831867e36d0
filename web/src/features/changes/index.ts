import { FileDiff } from "lucide-react";
import { lazy } from "react";
import { definePanel } from "../../components/definePanel";

export { ChangesButton } from "./ChangesButton";
export { type FileChoice, RestoreOffer, RestoreReport } from "./Restore";

export const changesPanel = definePanel(
  FileDiff,
  "Changes",
  "更改",
  () => import("./review/ChangesPanel"),
  { fills: true },
);
export const TurnChanges = lazy(() => import("./TurnChanges"));
