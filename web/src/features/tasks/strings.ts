import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    running: (count: number) => `${count} running in the background`,
    none: "No background tasks",
    noneHint: "Commands that the agent leaves running, such as a server, appear here.",
    states: { running: "Running", stopped: "Stopped", lost: "Ended with Covey" },
    exited: (code: number | null) => (code === null ? "Exited" : `Exited with ${code}`),
    noOutput: "It has printed nothing.",
    stop: "Stop the task",
  },
  {
    running: (count) => `${count} 个任务在后台运行`,
    none: "没有后台任务",
    noneHint: "智能体留在后台运行的命令（如服务器）会显示在这里。",
    states: { running: "运行中", stopped: "已停止", lost: "已随 Covey 结束" },
    exited: (code) => (code === null ? "已退出" : `退出码 ${code}`),
    noOutput: "没有输出。",
    stop: "停止任务",
  },
);
