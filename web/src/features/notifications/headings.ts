import { defineStrings } from "../../i18n";

/** Apart from `strings.ts`, since these are part of the first load. */
export const useHeadings = defineStrings(
  {
    finished: "Finished",
    failed: "Stopped early",
    approval: "Needs your approval",
    question: "Has a question",
    waiting: "Still waiting",
  },
  {
    finished: "已完成",
    failed: "提前停止",
    approval: "需要你批准",
    question: "有问题要问你",
    waiting: "仍在等待",
  },
);
