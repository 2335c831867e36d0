import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    sessions: "Sessions",
    newSession: "New session",
    inbox: "Needs you",
    settings: "Settings",
    untitled: "Untitled",
  },
  {
    sessions: "会话",
    newSession: "新建会话",
    inbox: "待你处理",
    settings: "设置",
    untitled: "未命名",
  },
);
