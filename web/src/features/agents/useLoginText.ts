import type { AgentInfo } from "../../api/types";
import { defineStrings } from "../../i18n";

const useStrings = defineStrings(
  {
    own: "Uses your own login",
    login: (login: string) => `Login: ${login}`,
    keys: (names: string) => `Is given ${names}`,
  },
  {
    own: "使用你自己的登录",
    login: (login) => `登录：${login}`,
    keys: (names) => `已传入 ${names}`,
  },
);

/** Says who pays for an agent's work, as far as that is known. */
export function useLoginText(): (agent: AgentInfo) => string {
  const t = useStrings();
  return ({ login, passedKeys }) => {
    const facts = [login && t.login(login), passedKeys.length > 0 && t.keys(passedKeys.join(", "))];
    return facts.filter(Boolean).join(" · ") || t.own;
  };
}
