import type { Call } from "../api/client";
import { messageOf } from "../api/errors";
import type { AnyFrame, Ask, SessionPage, Summary } from "../api/types";
import { Loader } from "./loader";
import { Store } from "./store";
import { sessionIdOf, summaryAfter } from "./summary";

const FIRST_PAGE = 100;
const LATER_PAGES = 1000;

export interface SessionListSnapshot {
  /** Until then, `sessions` holds at most the first page. */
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
      fetch: () => this.fetchAll(call),
      install: (sessions) => this.publish(indexed(sessions)),
      apply: (frames) => this.apply(frames),
      fail: (error) => this.patch({ error: messageOf(error) }),
    });
  }

  /** A small first page is shown at once, so that thousands of sessions do not delay the app. */
  private async fetchAll(call: Call): Promise<Summary[]> {
    let page: SessionPage = await call("session.list", { limit: FIRST_PAGE });
    const sessions = [...page.sessions];
    if (page.next !== null && !this.get().loaded) {
      this.patch({ sessions: page.sessions, byId: indexed(page.sessions) });
    }
    while (page.next !== null) {
      page = await call("session.list", { limit: LATER_PAGES, after: page.next });
      sessions.push(...page.sessions);
    }
    return sessions;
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

function indexed(sessions: readonly Summary[]): Map<string, Summary> {
  return new Map(sessions.map((one) => [one.sessionId, one]));
}
