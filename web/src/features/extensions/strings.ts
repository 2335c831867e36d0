import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    intro: "An edit to an extension takes effect when you reload.",
    reload: "Reload",
    none: "No extensions",
    noneHint:
      "A Python file in the project’s .covey/extensions/ adds tools, commands and hooks. A Markdown file in .covey/prompts/ becomes a slash command.",
    loaded: "Loaded",
    failed: "Failed to load",
    template: "Template",
    sources: {
      package: "Package",
      home: "All folders",
      project: "Project",
      host: "Given to covey web",
      session: "Given to this session",
    },
    tools: "Tools",
    readOnly: (description: string) => `Read-only. ${description}`,
    commands: "Commands",
    hooks: (names: string[]) => `Hooks: ${names.join(", ")}`,
    sections: (titles: string[]) => `In the system prompt: ${titles.join(", ")}`,
  },
  {
    intro: "对扩展的修改在重新加载后生效。",
    reload: "重新加载",
    none: "没有扩展",
    noneHint:
      "项目 .covey/extensions/ 中的 Python 文件可添加工具、命令和钩子；.covey/prompts/ 中的 Markdown 文件会成为斜杠命令。",
    loaded: "已加载",
    failed: "加载失败",
    template: "模板",
    sources: {
      package: "软件包",
      home: "所有文件夹",
      project: "项目",
      host: "由 covey web 指定",
      session: "为本会话指定",
    },
    tools: "工具",
    readOnly: (description) => `只读。${description}`,
    commands: "命令",
    hooks: (names) => `钩子：${names.join("、")}`,
    sections: (titles) => `系统提示词：${titles.join("、")}`,
  },
);
