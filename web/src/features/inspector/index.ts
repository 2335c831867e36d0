import { ScanSearch } from "lucide-react";
import { definePanel } from "../../components/definePanel";

export const inspectorPanel = definePanel(
  ScanSearch,
  "Inspector",
  "检查器",
  () => import("./Inspector"),
);
