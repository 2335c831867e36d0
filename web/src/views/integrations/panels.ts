import { Plug, Puzzle } from "lucide-react";
import { panel } from "../session/panelKind";

export const integrationPanels = {
  mcp: panel(Plug, "MCP servers", "MCP 服务器", () => import("./mcp/McpPanel")),
  extensions: panel(Puzzle, "Extensions", "扩展", () => import("./extensions/ExtensionsPanel")),
};
