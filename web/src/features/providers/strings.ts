import type { ProviderInfo } from "../../api/types";
import { defineStrings } from "../../i18n";

type KeyHints = Record<ProviderInfo["key"], (variable: string) => string>;

export const useStrings = defineStrings(
  {
    connect: "Connect",
    name: "Name",
    nameHint: "Letters, digits, - and _. Its models will be called name/model.",
    protocol: "Protocol",
    address: "Address",
    addressHint: "As seen from the machine that runs Covey.",
    addressForm: (template: string) => `It has the form ${template}.`,
    key: "API key",
    keyHints: {
      missing: () => "Kept on the machine that runs Covey.",
      stored: () => "Leave it empty to keep the saved key.",
      environment: (variable) => `Leave it empty to use the key in ${variable}.`,
      command: () => "Leave it empty to use the key that api_key_command prints.",
      "not-needed": () => "Only if the server asks for one.",
    } as KeyHints,
  },
  {
    connect: "连接",
    name: "名称",
    nameHint: "可用字母、数字、- 和 _。其模型将命名为“名称/模型”。",
    protocol: "协议",
    address: "地址",
    addressHint: "从运行 Covey 的机器访问时所用的地址。",
    addressForm: (template) => `格式为 ${template}。`,
    key: "API 密钥",
    keyHints: {
      missing: () => "密钥保存在运行 Covey 的机器上。",
      stored: () => "留空则沿用已保存的密钥。",
      environment: (variable) => `留空则使用 ${variable} 中的密钥。`,
      command: () => "留空则使用 api_key_command 输出的密钥。",
      "not-needed": () => "仅在服务器要求时填写。",
    },
  },
);
