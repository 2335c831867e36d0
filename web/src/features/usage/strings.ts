import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    usage: "Usage",
    context: "Context in use",
    outOf: (used: string, size: string) => `${used} of ${size}`,
    tokens: (count: string) => `${count} tokens`,
    cached: (share: string) => `${share} cached`,
    wholeSession: "Whole session",
    withChildren: "With its children",
    input: "Input tokens",
    cacheRead: "Read from cache",
    cacheWrite: "Written to cache",
    output: "Output tokens",
    cost: "Cost",
    noPrice: "No price known",
  },
  {
    usage: "用量",
    context: "已用上下文",
    outOf: (used, size) => `${used} / ${size}`,
    tokens: (count) => `${count} token`,
    cached: (share) => `缓存命中 ${share}`,
    wholeSession: "整个会话",
    withChildren: "含子会话",
    input: "输入 token",
    cacheRead: "缓存命中",
    cacheWrite: "缓存写入",
    output: "输出 token",
    cost: "费用",
    noPrice: "价格未知",
  },
);
