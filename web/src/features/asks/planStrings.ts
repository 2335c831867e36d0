import { defineStrings } from "../../i18n";

export const usePlanStrings = defineStrings(
  {
    plan: "The plan",
    comment: "Comment (optional)",
    approveInto: (mode: string) => `Approve in ${mode}`,
    sendBack: "Send back",
    edit: "Edit",
    preview: "Preview",
  },
  {
    plan: "计划",
    comment: "意见（可选）",
    approveInto: (mode) => `批准（${mode}模式）`,
    sendBack: "退回",
    edit: "编辑",
    preview: "预览",
  },
);
