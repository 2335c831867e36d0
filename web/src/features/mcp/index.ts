import { Plug } from "lucide-react";
import { definePanel } from "../../components/definePanel";

export { McpChip } from "./McpChip";
export { mcpSection } from "./McpSection";

export const mcpPanel = definePanel(Plug, "MCP servers", "MCP 服务器", () => import("./McpPanel"));
