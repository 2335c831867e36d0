import { Target } from "lucide-react";
import { definePanel } from "../../components/definePanel";

export { GoalNotice } from "./GoalNotice";

export const goalPanel = definePanel(Target, "Goal", "目标", () => import("./GoalPanel"));
