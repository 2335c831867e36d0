import { defineStrings } from "../../i18n";

/** Apart from `strings.ts`, since these load only with the first move. */
export const useStrings = defineStrings(
  {
    editedMessage: "Edited message",
    editHint: "This starts a new branch. The original is kept.",
    carrySummary: "Carry over a summary of this branch",
    keepAttachments: (count: number) =>
      count === 1 ? "Keep the attachment" : `Keep the ${count} attachments`,
    cancel: "Cancel",
    dismiss: "Dismiss",
    summarising: "Summarising the branch that you are leaving",
    busy: {
      running: "The session cannot change branch while it runs. Wait, or stop it.",
      waiting_for_children:
        "The session cannot change branch while it waits for others. Wait, or stop it.",
      idle: "The session is idle now.",
    },
    stop: "Stop it",
    goOn: {
      go: "Go there",
      flip: "Switch version",
      retry: "Retry the reply",
      edit: "Send the edit",
    },
    went: "Moved here. The other branch is kept.",
    return: "Return",
  },
  {
    editedMessage: "编辑后的消息",
    editHint: "这会开启一个新分支，原消息会保留。",
    carrySummary: "带上当前分支的摘要",
    keepAttachments: (count) => `保留 ${count} 个附件`,
    cancel: "取消",
    dismiss: "关闭提示",
    summarising: "正在为即将离开的分支生成摘要",
    busy: {
      running: "会话运行时无法切换分支。请稍候，或先停止它。",
      waiting_for_children: "会话在等待其他会话，无法切换分支。请稍候，或先停止它。",
      idle: "会话现已空闲。",
    },
    stop: "停止会话",
    goOn: { go: "前往", flip: "切换版本", retry: "重新回复", edit: "发送修改" },
    went: "已移到这里，原分支仍然保留。",
    return: "返回原处",
  },
);
