import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    title: "Search",
    label: "Search titles and messages",
    results: "Results",
    more: "Show more",
    nothing: "Nothing found.",
    offBranch: "On another branch",
  },
  {
    title: "搜索",
    label: "搜索标题和消息",
    results: "结果",
    more: "显示更多",
    nothing: "没有找到结果。",
    offBranch: "在其他分支上",
  },
);
