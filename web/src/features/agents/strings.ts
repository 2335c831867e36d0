import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    title: "Agents",
    intro:
      "They use your own login and need no provider. Check asks each whose login it has, at no cost.",
    others:
      "To add any other agent that speaks ACP, name its command under [agents] in config.toml.",
    check: "Check",
    installed: "Installed",
    failed: "Does not start",
    needsAdapter: "Needs its adapter",
    notFound: "Not found",
    use: (agent: string) => `Use ${agent}`,
    version: (version: string) => `Version ${version}`,
    addAdapter: "Run this on the computer where Covey runs, then check again.",
    addAdapterAndSignIn:
      "Install it and sign in, on the computer where Covey runs. Then add its adapter, and check again.",
    noProgram: (program: string) => `Its program “${program}” is not installed.`,
    missing: (agent: string) => `${agent} is not installed here.`,
    setUp: "Set up",
  },
  {
    title: "智能体",
    intro: "它们使用你自己的登录，无需服务商。“检查”会逐个启动它们以查询登录账户，不产生费用。",
    others: "要添加其他支持 ACP 的智能体，请在 config.toml 的 [agents] 下写明其命令。",
    check: "检查",
    installed: "已安装",
    failed: "无法启动",
    needsAdapter: "缺少适配器",
    notFound: "未找到",
    use: (agent) => `使用 ${agent}`,
    version: (version) => `版本 ${version}`,
    addAdapter: "请在运行 Covey 的电脑上执行此命令，然后重新检查。",
    addAdapterAndSignIn: "请在运行 Covey 的电脑上安装并登录，再添加适配器，然后重新检查。",
    noProgram: (program) => `未安装它的程序“${program}”。`,
    missing: (agent) => `这里没有安装 ${agent}。`,
    setUp: "设置",
  },
);
