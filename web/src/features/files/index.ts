import { FolderTree } from "lucide-react";
import { definePanel } from "../../components/definePanel";

export { quickOpen } from "./browsing";
export { SessionFiles } from "./SessionFiles";

export const filesPanel = definePanel(FolderTree, "Files", "文件", () => import("./FilesPanel"), {
  fills: true,
});
