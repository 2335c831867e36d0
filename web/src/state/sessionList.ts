import type { Call } from "../api/client";
import { messageOf } from "../api/errors";
import type { AnyFrame, Ask, SessionPage, Summary } from "../api/types";
import { Loader } from "./loader";
import { Store } from "./store";
import { sessionIdOf, summaryAfter } from "./summary";

export interface SessionListSnapshot {
  loaded: boolean;
  error: string | null;
  /** Archived ones included; pinned first, then latest updated. */
  sessions: readonly Summary[];
  byId: ReadonlyMap<string, Summary>;
  /** Every pending ask of every session, oldest first. */
  asks: readonly Ask[];
}

export class SessionList extends Store<SessionListSnapshot> {
  readonly loader: Loader<Summary[]>;

  constructor(call: Call, follow: () => Promise<void>) {
    super({ loaded: false, error: null, sessions: [], byId: new Map(), asks: [] });
    this.loader = new Loader({
      follow,
      fetch: () => fetchAll(call),
      install: (sessions) => this.publish(new Map(sessions.map((one) => [one.sessionId, one]))),
      apply: (frames) => this.apply(frames),
      fail: (error) => this.patch({ error: messageOf(error) }),
    });
  }

  private apply(frames: readonly AnyFrame[]): void {
    let changed: Map<string, Summary> | undefined;
    for (const frame of frames) {
      const id = sessionIdOf(frame);
      if (id === undefined) continue;
      const before = (changed ?? this.get().byId).get(id);
      const after = summaryAfter(before, frame);
      if (after === before) continue;
      changed ??= new Map(this.get().byId);
      if (after) changed.set(id, after);
      else changed.delete(id);
    }
    if (changed) this.publish(changed);
  }

  private publish(byId: Map<string, Summary>): void {
    const sessions = [...byId.values()].sort(
      (a, b) => Number(b.pinned) - Number(a.pinned) || b.updatedAt - a.updatedAt,
    );
    const asks = sessions.flatMap((one) => one.asks).sort((a, b) => a.askedAt - b.askedAt);
    this.set({ loaded: true, error: null, sessions, byId, asks });
  }
}

async function fetchAll(call: Call): Promise<Summary[]> {
  const sessions: Summary[] = [];
  let after: string | null = null;
  do {
    const page: SessionPage = await call("session.list", { limit: 1000, after });
    sessions.push(...page.sessions);
    after = page.next;
  } while (after !== null);
  return sessions;
}
