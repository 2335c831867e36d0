import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    title: "Settings",
    theme: "Theme",
    system: "System",
    light: "Light",
    dark: "Dark",
    language: "Language",
  },
  {
    title: "设置",
    theme: "主题",
    system: "跟随系统",
    light: "浅色",
    dark: "深色",
    language: "语言",
  },
);
