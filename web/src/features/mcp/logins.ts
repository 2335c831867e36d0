import type { McpLoginPage, Mount } from "../../api/types";
import { call } from "../../state";
import type { Where } from "./where";

export interface Login extends McpLoginPage {
  outcome: Promise<Mount>;
}

const underWay = new Map<string, Promise<Login>>();

/**
 * Begins a login, or gives the one that is under way. Waiting for its outcome holds one of the
 * browser's six connections to the host, so a dialog that is opened again must not begin another.
 */
export function logIn(where: Where, server: string): Promise<Login> {
  const key = JSON.stringify([where, server]);
  const known = underWay.get(key);
  if (known) return known;
  const login = begin(where, server);
  const forget = () => underWay.delete(key);
  underWay.set(key, login);
  login.then(({ outcome }) => outcome).then(forget, forget);
  return login;
}

async function begin(where: Where, server: string): Promise<Login> {
  const page = await call("mcp.login", { ...where, server, origin: location.origin });
  return { ...page, outcome: call("mcp.finishLogin", { loginId: page.loginId }) };
}
