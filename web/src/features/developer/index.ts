import { Braces } from "lucide-react";
import { definePanel } from "../../components/definePanel";

export const developerPanel = definePanel(
  Braces,
  "Developer",
  "开发者",
  () => import("./DeveloperPanel"),
);
