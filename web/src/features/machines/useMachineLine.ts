import type { MachineInfo } from "../../api/types";
import { useStrings } from "./strings";

/** A machine's state, load and sessions in one line, for a menu. */
export function useMachineLine(): (machine: MachineInfo) => string {
  const t = useStrings();
  return ({ state, facts, sessions, pool }) =>
    [
      pool && t.pool,
      t.states[state],
      facts && `${t.load} ${t.loadOf(facts.load.toFixed(1), facts.cpus)}`,
      sessions.length > 0 && t.atWork(sessions.length),
    ]
      .filter(Boolean)
      .join(" · ");
}
