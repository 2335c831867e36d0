import { useEffect, useEffectEvent, useState } from "react";
import type { Command } from "../../api/types";
import { call } from "../../state";
import { type Suggestion, suggestCommands, suggestPath, type Trigger } from "./completion";

/** A pause in typing, so that a large folder is not searched once for each key. */
const PAUSE_MS = 60;
const NONE: readonly Suggestion[] = [];

/** Where a prompt will go: to a session, or to one that is yet to be made. */
export type Destination = { cwd: string } & ({ sessionId: string } | { agent: string });

export async function listCommands(to: Destination): Promise<readonly Command[]> {
  const { commands } =
    "sessionId" in to
      ? await call("session.commands", { sessionId: to.sessionId })
      : await call("folder.commands", { cwd: to.cwd, agent: to.agent });
  return commands;
}

/** The last suggestions stay while the next are fetched, and `stale` is set meanwhile. */
export function useSuggestions(trigger: Trigger | null, to: Destination) {
  const [found, setFound] = useState({ typed: "", suggestions: NONE });
  const typed = trigger ? trigger.sign + trigger.query : "";

  const suggest = useEffectEvent(async () => {
    if (!trigger) return NONE;
    const { sign, query } = trigger;
    if (sign === "/") return suggestCommands(await listCommands(to), query);
    return (await call("folder.find", { path: to.cwd, query })).paths.map(suggestPath);
  });

  useEffect(() => {
    if (!typed) return;
    let wanted = true;
    const timer = setTimeout(async () => {
      // Completion is a convenience: when it fails, the person types on.
      const suggestions = await suggest().catch(() => NONE);
      if (wanted) setFound({ typed, suggestions });
    }, PAUSE_MS);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [typed]);

  if (!typed && found.typed) setFound({ typed, suggestions: NONE });
  return { suggestions: typed ? found.suggestions : NONE, stale: found.typed !== typed };
}
