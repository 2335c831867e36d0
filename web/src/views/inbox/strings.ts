import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    title: "Needs you",
    empty: "Nothing needs you",
    untitled: "Untitled",
  },
  {
    title: "待你处理",
    empty: "暂无待处理事项",
    untitled: "未命名",
  },
);
