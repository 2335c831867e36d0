import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    missing: "This session does not exist",
    failed: "This session could not be opened",
    retry: "Try again",
    closePanel: "Close the panel",
    resizePanel: "Resize the panel",
    panels: "Panels",
  },
  {
    missing: "此会话不存在",
    failed: "无法打开此会话",
    retry: "重试",
    closePanel: "关闭面板",
    resizePanel: "调整面板宽度",
    panels: "面板",
  },
);
