import { useEffect, useEffectEvent, useState } from "react";
import type { Command } from "../../api/types";
import { type Suggestion, suggestCommands, suggestPath, type Trigger } from "./completion";

/** A pause in typing, so that a large folder is not searched once for each key. */
const PAUSE_MS = 60;
const NONE: readonly Suggestion[] = [];

export interface Sources {
  /** Completes `@`. */
  findPaths?(query: string): Promise<readonly string[]>;
  /** Completes `/`. */
  listCommands?(): Promise<readonly Command[]>;
}

/** The last suggestions stay while the next are fetched, and `stale` is set meanwhile. */
export function useSuggestions(trigger: Trigger | null, { findPaths, listCommands }: Sources) {
  const [found, setFound] = useState({ typed: "", suggestions: NONE });
  const typed = trigger ? trigger.sign + trigger.query : "";

  const suggest = useEffectEvent(async () => {
    if (!trigger) return NONE;
    if (trigger.sign === "@") return (await findPaths?.(trigger.query))?.map(suggestPath) ?? NONE;
    return suggestCommands((await listCommands?.()) ?? [], trigger.query);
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
