import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    edit: "Edit the message",
    retry: "Retry the reply",
    branch: "Go back or fork",
    before: { go: "Go back to before this", fork: "Fork from before this" },
    after: { go: "Go back to here", fork: "Fork from here" },
    goWithSummary: "Go back, carrying a summary",
    showInTree: "Show in the tree",
    version: (number: number, count: number) => `Version ${number} of ${count}`,
    previous: "Previous version",
    next: "Next version",
    forkedFrom: "Forked from",
    deletedSession: "a deleted session",
  },
  {
    edit: "编辑消息",
    retry: "重新回复",
    branch: "回退或分叉",
    before: { go: "回到这条消息之前", fork: "从这条消息之前分叉" },
    after: { go: "回到这里", fork: "从这里分叉" },
    goWithSummary: "带上摘要回退",
    showInTree: "在分支树中显示",
    version: (number, count) => `第 ${number} 个版本，共 ${count} 个`,
    previous: "上一个版本",
    next: "下一个版本",
    forkedFrom: "分叉自",
    deletedSession: "已删除的会话",
  },
);
