import { FileTerminal } from "lucide-react";
import { definePanel } from "../../components/definePanel";

export const scriptsPanel = definePanel(
  FileTerminal,
  "Scripts",
  "脚本",
  () => import("./ScriptsPanel"),
);
