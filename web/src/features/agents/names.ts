export const NATIVE_AGENT = "covey";

const TITLES = new Map([
  [NATIVE_AGENT, "Covey"],
  ["claude", "Claude Code"],
  ["codex", "Codex"],
]);

/** For where only the name is at hand, as in a session's summary. */
export function titleOf(agent: string): string {
  return TITLES.get(agent) ?? agent;
}
