import { Terminal } from "lucide-react";
import { definePanel } from "../../components/definePanel";

export const terminalPanel = definePanel(
  Terminal,
  "Terminal",
  "终端",
  () => import("./TerminalPanel"),
  { fills: true },
);
