import { Puzzle } from "lucide-react";
import { definePanel } from "../../components/definePanel";

export const extensionsPanel = definePanel(
  Puzzle,
  "Extensions",
  "扩展",
  () => import("./ExtensionsPanel"),
);
