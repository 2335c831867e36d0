import { defineStrings } from "../i18n";

export const useStrings = defineStrings(
  {
    close: "Close",
    cancel: "Cancel",
    undo: "Undo",
    retry: "Try again",
    copy: "Copy",
    copied: "Copied",
    copyFailed: "The browser did not allow copying.",
    unreachable: "Covey cannot be reached.",
    loading: "Loading",
    justNow: "now",
    diff: "Changes",
    showAll: (lines: number) => `Show all ${lines} lines`,
    broken: "This part could not be shown",
    reload: "Reload",
  },
  {
    close: "关闭",
    cancel: "取消",
    undo: "撤销",
    retry: "重试",
    copy: "复制",
    copied: "已复制",
    copyFailed: "浏览器不允许复制。",
    unreachable: "无法连接到 Covey。",
    loading: "加载中",
    justNow: "刚刚",
    diff: "更改",
    showAll: (lines) => `显示全部 ${lines} 行`,
    broken: "无法显示此部分",
    reload: "重新加载",
  },
);

/** What stands for the title of a session that has none. */
export const useUntitled = defineStrings("Untitled", "未命名");
