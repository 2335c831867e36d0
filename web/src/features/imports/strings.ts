import { defineStrings } from "../../i18n";

const plural = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const useStrings = defineStrings(
  {
    title: "Import",
    intro:
      "Bring in your Claude Code and Codex conversations, to search and continue them here. Their files are only read.",
    importAll: (count: number) => `Import ${plural(count, "conversation")}`,
    lookAgain: "Look again",
    nothing: "No conversations found",
    searched: (places: string) => `Covey looked in ${places}.`,
    runByCovey: (count: number) => `${plural(count, "conversation")} that Covey ran: not listed.`,
    changed: "Changed",
    imported: "Imported",
    import: "Import",
    update: "Update",
    open: "Open",
    named: (action: string, title: string) => `${action}: ${title}`,
    showMore: (count: number) => `Show more (${count})`,
    progress: (done: number, total: number) => `Importing: ${done} of ${total} done`,
    stop: "Stop",
    finished: (created: number, updated: number) =>
      `${created} imported, ${updated} brought up to date.`,
    skipped: (count: number) => `${plural(count, "torn or unknown line")} skipped.`,
    failed: (count: number) => `${count} failed.`,
  },
  {
    title: "导入",
    intro: "导入 Claude Code 和 Codex 的对话，在这里搜索并继续。原文件只会被读取。",
    importAll: (count: number) => `导入 ${count} 个对话`,
    lookAgain: "重新查找",
    nothing: "没有找到对话",
    searched: (places: string) => `Covey 查找了 ${places}。`,
    runByCovey: (count: number) => `另有 ${count} 个对话由 Covey 运行，未列出。`,
    changed: "有变化",
    imported: "已导入",
    import: "导入",
    update: "更新",
    open: "打开",
    named: (action: string, title: string) => `${action}：${title}`,
    showMore: (count: number) => `显示更多（${count}）`,
    progress: (done: number, total: number) => `正在导入：已完成 ${done} / ${total}`,
    stop: "停止",
    finished: (created: number, updated: number) => `已导入 ${created} 个，更新 ${updated} 个。`,
    skipped: (count: number) => `跳过了 ${count} 行残缺或未知的内容。`,
    failed: (count: number) => `${count} 个失败。`,
  },
);
