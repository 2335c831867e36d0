import { Users } from "lucide-react";
import { definePanel } from "../../components/definePanel";

export { TeamChips } from "./TeamChips";

export const teamPanel = definePanel(Users, "Team", "团队", () => import("./TeamPanel"));
