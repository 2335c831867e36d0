import { Saved } from "./saved";

type Theme = "system" | "light" | "dark";
export type Language = "en" | "zh";

export const theme = new Saved<Theme>("theme", "system");

export const language = new Saved<Language>(
  "language",
  navigator.language.startsWith("zh") ? "zh" : "en",
);
