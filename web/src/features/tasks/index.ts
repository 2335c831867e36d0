import { SquareTerminal } from "lucide-react";
import { definePanel } from "../../components/definePanel";
import { lazyPart } from "../../components/lazyPart";

export { TasksChip } from "./TasksChip";

export const tasksPanel = definePanel(
  SquareTerminal,
  "Background tasks",
  "后台任务",
  () => import("./TasksPanel"),
);

export const TaskView = lazyPart(() => import("./TaskView"));
