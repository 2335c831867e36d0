import type { FileConflict } from "../../api/types";
import { defineStrings } from "../../i18n";

const files = (count: number) => (count === 1 ? "1 file" : `${count} files`);

/** Where a cause has no words here, the host's own are shown. */
type Causes = Partial<Record<FileConflict["cause"], string>>;

export const useStrings = defineStrings(
  {
    changed: (count: number) => `${files(count)} changed`,
    skipped: (count: number) => `${count} skipped`,
    notTracked: "Changes may be missing",
    offer: "Put the files as they were there?",
    offerHint: "Only the ticked files are changed. They are saved first, so you can undo it.",
    merged: "Undo the agent's lines",
    doubtful: "These changes may be yours",
    doubtfulHint: "Nothing shows that the agent made them, so they stay unless you tick them.",
    onlyCopy: "May be the only copy",
    includeAll: "Include all",
    includeNone: "Include none",
    showMore: (count: number) => `Show more (${count} left)`,
    inPart: "In part: ",
    finish: "Finish",
    actions: { create: "Bring back", overwrite: "Replace", delete: "Remove" },
    leaveFiles: "Leave the files",
    putBack: (count: number) => `Put ${files(count)} back`,
    leftAlone: "Left as they are",
    causes: {} as Causes,
    wasPutBack: (count: number) => `${files(count)} put back.`,
    wasUndone: (count: number) => `The restore of ${files(count)} was undone.`,
    interrupted: "Covey stopped on the way, so only some files may have been put back.",
    undo: "Undo",
    redo: "Redo",
  },
  {
    changed: (count) => `更改了 ${count} 个文件`,
    skipped: (count) => `跳过 ${count} 个`,
    notTracked: "更改可能不完整",
    offer: "把文件还原到当时的状态？",
    offerHint: "只会更改勾选的文件。更改前会先保存，因此可以撤销。",
    merged: "撤销智能体改的行",
    doubtful: "这些更改可能是你做的",
    doubtfulHint: "没有证据表明是智能体所为，不勾选就会保留。",
    onlyCopy: "可能是唯一的副本",
    includeAll: "全部勾选",
    includeNone: "全部取消",
    showMore: (count) => `显示更多（还有 ${count} 个）`,
    inPart: "部分保留：",
    finish: "继续完成",
    actions: { create: "恢复", overwrite: "替换", delete: "删除" },
    leaveFiles: "不动文件",
    putBack: (count) => `还原 ${count} 个文件`,
    leftAlone: "保持不变",
    causes: {
      "changed-since": "此后被改动过",
      shared: "可能是别人改的",
      "not-captured": "检查点中没有它的内容",
    },
    wasPutBack: (count) => `已还原 ${count} 个文件。`,
    wasUndone: (count) => `已撤销 ${count} 个文件的还原。`,
    interrupted: "Covey 中途停止，可能只还原了部分文件。",
    undo: "撤销",
    redo: "重做",
  },
);
