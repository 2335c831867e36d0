import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    message: "Message",
    send: "Send",
  },
  {
    message: "消息",
    send: "发送",
  },
);
