import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    title: "New session",
    heading: "What shall we work on?",
    start: "Start a session",
  },
  {
    title: "新建会话",
    heading: "今天做点什么？",
    start: "开始会话",
  },
);
