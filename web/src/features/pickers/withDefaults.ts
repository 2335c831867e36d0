import type { Defaults, Role } from "../../api/types";
import { NATIVE_AGENT } from "../agents";
import type { Choices } from "./Pickers";

/** What a new session will get: the person's choices, or else its role's, or else the defaults. */
export function withDefaults(
  chosen: Partial<Choices>,
  role: Role | undefined,
  defaults: Defaults,
): Choices {
  const agent = chosen.agent ?? NATIVE_AGENT;
  const roleModel = role?.model?.includes("/") ? role.model : null;
  return {
    agent,
    model: chosen.model ?? (agent === NATIVE_AGENT ? (roleModel ?? defaults.model) : null),
    effort: chosen.effort ?? role?.effort ?? defaults.effort,
    mode: chosen.mode ?? role?.mode ?? defaults.mode,
  };
}
