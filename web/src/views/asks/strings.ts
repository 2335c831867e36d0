import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    allow: "Allow",
    deny: "Deny",
    skip: "Skip",
  },
  {
    allow: "允许",
    deny: "拒绝",
    skip: "跳过",
  },
);
