import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    copyCode: "Copy the code",
    diagram: "Diagram",
    brokenDiagram: "This diagram could not be drawn",
    todoState: { pending: "To do", active: "In progress", done: "Done" },
  },
  {
    copyCode: "复制代码",
    diagram: "图表",
    brokenDiagram: "无法绘制此图表",
    todoState: { pending: "待办", active: "进行中", done: "已完成" },
  },
);
