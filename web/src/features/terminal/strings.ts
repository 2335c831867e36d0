import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    add: "New terminal",
    close: "Close this terminal",
    closed: "Terminal closed",
    none: "No terminal is open",
    lost: "Reconnecting. What you type is sent once that works.",
    exited: (code: number) => `The shell exited with code ${code}.`,
    gone: "This terminal has ended.",
    restart: "Start another",
    left: "Left",
    down: "Down",
    up: "Up",
    right: "Right",
  },
  {
    add: "新建终端",
    close: "关闭此终端",
    closed: "终端已关闭",
    none: "没有打开的终端",
    lost: "正在重新连接。连接恢复后会发送你输入的内容。",
    exited: (code) => `Shell 已退出，退出码 ${code}。`,
    gone: "此终端已结束。",
    restart: "再开一个",
    left: "左",
    down: "下",
    up: "上",
    right: "右",
  },
);
