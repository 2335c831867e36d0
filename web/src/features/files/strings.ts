import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    find: "Go to a file",
    found: "Matching files",
    nothing: "No file matches.",
    choose: "Choose a file",
    empty: "This folder is empty.",
    omitted: (count: number) => `And ${count} more. Find them by name.`,
    back: "Back to the files",
    source: "Show the source",
    copyPath: "Copy the path",
    reload: "Read it again",
    cut: "This is only the first 2 MB of the file.",
    binary: "This file cannot be shown",
    bytes: (count: number) => `${count.toLocaleString("en")} bytes`,
  },
  {
    find: "转到文件",
    found: "匹配的文件",
    nothing: "没有匹配的文件。",
    choose: "请选择文件",
    empty: "此文件夹为空。",
    omitted: (count) => `另有 ${count} 项，请按名称查找。`,
    back: "返回文件列表",
    source: "显示源码",
    copyPath: "复制路径",
    reload: "重新读取",
    cut: "仅显示文件的前 2 MB。",
    binary: "无法显示此文件",
    bytes: (count) => `${count.toLocaleString("zh")} 字节`,
  },
);
