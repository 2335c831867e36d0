import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    title: "Needs you",
    waiting: (count: number) => `${count} waiting, oldest first`,
    empty: "Nothing needs you",
    purpose: "Approvals and questions from every session gather here.",
    failed: "The sessions could not be loaded",
  },
  {
    title: "待你处理",
    waiting: (count) => `${count} 项待处理，最早的在前`,
    empty: "暂无待处理事项",
    purpose: "所有会话的审批和提问都会汇集到这里。",
    failed: "无法加载会话",
  },
);
