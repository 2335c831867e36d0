import { AppWindow } from "lucide-react";
import { definePanel } from "../../components/definePanel";

export const previewPanel = definePanel(
  AppWindow,
  "Preview",
  "预览",
  () => import("./PreviewPanel"),
  { fills: true },
);
