import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    startingAgent: (agent: string) => `Starting ${agent}`,
    agentFailed: (agent: string) => `${agent} did not start. Your messages are kept.`,
    startingMounts: "Starting MCP servers. The first turn waits for them.",
    linking: (agent: string) => `Connecting ${agent} to Covey’s tools`,
    mountsFailed: "Some MCP servers did not start. A message would run without them.",
    details: "Details",
  },
  {
    startingAgent: (agent) => `正在启动 ${agent}`,
    agentFailed: (agent) => `${agent} 未能启动，你的消息已保留。`,
    startingMounts: "正在启动 MCP 服务器，第一轮对话会等待它们。",
    linking: (agent) => `正在将 ${agent} 连接到 Covey 的工具`,
    mountsFailed: "部分 MCP 服务器未能启动。现在发送消息将不使用它们。",
    details: "详情",
  },
);
