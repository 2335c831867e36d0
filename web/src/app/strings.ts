import { defineStrings } from "../i18n";

export const useStrings = defineStrings(
  {
    sidebar: "Sidebar",
    lost: "Connection lost. Reconnecting…",
    retry: "Retry now",
    storage: (error: string) => `Covey cannot save anything: ${error}`,
    demo: "This is a demo. The model is scripted; the tools are real.",
    signIn: "Sign in to Covey",
    signInHow: "Open the link that “covey web” printed when it started, or paste it here.",
    token: "Link or token",
    submit: "Sign in",
  },
  {
    sidebar: "侧边栏",
    lost: "连接已断开，正在重连…",
    retry: "立即重试",
    storage: (error) => `Covey 无法保存任何内容：${error}`,
    demo: "这是演示：模型按脚本回复，工具则真实运行。",
    signIn: "登录 Covey",
    signInHow: "请打开“covey web”启动时输出的链接，或将其粘贴到此处。",
    token: "链接或令牌",
    submit: "登录",
  },
);
