import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    none: "No scripts",
    noneHint: "Python files in .covey/scripts/ appear here. They conduct sessions to a fixed plan.",
    runs: "Runs",
    run: "Run",
    runNamed: (name: string) => `Run ${name}`,
    runReviewed: "I have read it: run",
    review:
      "An agent may have written or changed this. It runs outside the sandbox: read it first.",
    args: "Arguments",
    argsHint: "Separated by spaces. Put quotes around one that holds spaces.",
    openQuote: "A quote is not closed.",
    detach: "Detached",
    detachHint: "The session does not wait for it, and stopping the session leaves it running.",
  },
  {
    none: "没有脚本",
    noneHint: ".covey/scripts/ 中的 Python 文件会显示在这里。它们按固定的计划指挥会话。",
    runs: "运行记录",
    run: "运行",
    runNamed: (name) => `运行 ${name}`,
    runReviewed: "我已读过，运行",
    review: "此脚本可能由智能体编写或修改过。它将在沙箱之外运行，请先阅读。",
    args: "参数",
    argsHint: "以空格分隔。含空格的参数请加引号。",
    openQuote: "有引号未闭合。",
    detach: "分离运行",
    detachHint: "会话不会等待它，停止会话也不会停止它。",
  },
);
