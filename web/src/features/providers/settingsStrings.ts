import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    providers: {
      title: "Providers",
      intro: "A key is tested before it is saved, and is never sent back to a browser.",
      add: "Add a provider",
      setUp: "Set up",
      edit: "Edit",
      keySaved: "Key saved",
      local: "Local",
      connected: (count: number) =>
        `Connected and saved. It has ${count} ${count === 1 ? "model" : "models"}.`,
      removed: (name: string) => `${name} is removed.`,
      noDefault: "New sessions have no model. Choose one:",
      removeNamed: (name: string) => `Remove ${name}`,
    },
    prices: {
      title: "Price list",
      intro:
        "Costs and limits use this list where neither the provider nor your settings give a price.",
      bundled: (models: number) => `${models} models. It came with Covey.`,
      downloaded: (models: number, at: Date) =>
        `${models} models. Downloaded on ${at.toLocaleDateString("en", { dateStyle: "medium" })}.`,
      update: "Update prices",
    },
  },
  {
    providers: {
      title: "服务商",
      intro: "密钥先验证再保存，且绝不会传回浏览器。",
      add: "添加服务商",
      setUp: "设置",
      edit: "编辑",
      keySaved: "密钥已保存",
      local: "本地",
      connected: (count) => `已连接并保存，共有 ${count} 个模型。`,
      removed: (name) => `已移除 ${name}。`,
      noDefault: "新会话还没有模型，请选择一个：",
      removeNamed: (name) => `移除 ${name}`,
    },
    prices: {
      title: "价格表",
      intro: "服务商和你的设置都没有给出价格时，费用和限额按这份价格表计算。",
      bundled: (models) => `共 ${models} 个模型，随 Covey 提供。`,
      downloaded: (models, at) =>
        `共 ${models} 个模型，下载于 ${at.toLocaleDateString("zh", { dateStyle: "medium" })}。`,
      update: "更新价格",
    },
  },
);
