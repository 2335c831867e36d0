import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    filter: "Filter by method, kind or id",
    pause: "Pause",
    resume: "Resume",
    count: (count: number) => `RPC messages: ${count}, newest first`,
  },
  {
    filter: "按方法、类型或 ID 筛选",
    pause: "暂停",
    resume: "继续",
    count: (count) => `RPC 消息：${count} 条，最新的在前`,
  },
);
