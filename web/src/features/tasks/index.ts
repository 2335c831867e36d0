import { SquareTerminal } from "lucide-react";
import { definePanel } from "../../components/definePanel";

export { TasksChip } from "./TasksChip";
export { TaskView } from "./TaskView";

export const tasksPanel = definePanel(
  SquareTerminal,
  "Background tasks",
  "后台任务",
  () => import("./TasksPanel"),
);
