import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    title: "New session",
    heading: "What shall we work on?",
    placeholder: "Describe a task, or type @ or /",
    start: "Start the session",
    startEmpty: "Start without a message",
    demoIdeas: ["Explain this project", "Run the tests", "Put a team on it", "Ask me a question"],
    retry: "Try again",
    connecting: "Connecting…",
    folder: "Folder",
    chooseFolder: "Choose a folder",
  },
  {
    title: "新建会话",
    heading: "今天做点什么？",
    placeholder: "描述任务，输入 @ 引用文件，/ 使用命令",
    start: "开始会话",
    startEmpty: "不发消息，直接开始",
    demoIdeas: ["介绍这个项目", "运行测试", "让团队来做", "问我一个问题"],
    retry: "重试",
    connecting: "正在连接…",
    folder: "文件夹",
    chooseFolder: "选择文件夹",
  },
);
