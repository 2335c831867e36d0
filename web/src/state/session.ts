import type { Call } from "../api/client";
import { hasCode, messageOf } from "../api/errors";
import type {
  AnyEvent,
  AnyFrame,
  FilesRestored,
  History,
  Input,
  Summary,
  Task,
  Todo,
} from "../api/types";
import { Drafts } from "./drafts";
import { Loader } from "./loader";
import { foldRows, type Row } from "./rows";
import { Revisions } from "./sessionRevisions";
import { Store } from "./store";
import { summaryAfter } from "./summary";

const PAGE_SIZE = 100;

export interface SessionSnapshot {
  phase: "loading" | "ready" | "missing" | "failed";
  /** Why it `failed`. */
  error: string | null;
  /** Present when `ready`. */
  summary: Summary | undefined;
  /** The loaded end of the branch, oldest first. */
  entries: readonly AnyEvent[];
  rows: readonly Row[];
  hasOlder: boolean;
  loadingOlder: boolean;
  inbox: readonly Input[];
  todos: readonly Todo[];
  tasks: readonly Task[];
  /** The latest restore of files that the stream has brought since the head last moved. */
  lastRestore: FilesRestored | null;
}

/** One opened session. Streamed text lives apart in `drafts`, so a delta changes no snapshot. */
export class Session extends Store<SessionSnapshot> {
  readonly drafts = new Drafts();
  readonly revisions = new Revisions();
  readonly loader: Loader<History>;
  /** The last entry that the rows hold. */
  private head = 0;
  /** The last event that came by the stream. */
  private streamed = 0;
  /** What extensions have said since the head last moved. No history holds it. */
  private notices: AnyEvent[] = [];
  private olderPage: Promise<void> | null = null;

  constructor(
    readonly id: string,
    private readonly call: Call,
    follow: () => Promise<void>,
  ) {
    super({
      phase: "loading",
      error: null,
      summary: undefined,
      entries: [],
      rows: [],
      hasOlder: false,
      loadingOlder: false,
      inbox: [],
      todos: [],
      tasks: [],
      lastRestore: null,
    });
    this.loader = new Loader({
      follow,
      fetch: () => call("session.history", { sessionId: id, limit: PAGE_SIZE }),
      install: (history) => this.install(history),
      apply: (frames) => this.apply(frames),
      fail: (error) =>
        this.patch({
          phase: hasCode(error, "not-found") ? "missing" : "failed",
          error: messageOf(error),
        }),
    });
  }

  /** Prepends a page. Calls that overlap share one request. Rejects with an `ApiError`. */
  loadOlder(limit = PAGE_SIZE): Promise<void> {
    this.olderPage ??= this.prependPage(limit).finally(() => {
      this.olderPage = null;
    });
    return this.olderPage;
  }

  /** Loads older pages until the entry `seq` is among them or the branch has no more. */
  async loadBackTo(seq: number): Promise<void> {
    while (this.get().hasOlder && (this.get().entries[0]?.seq ?? 0) > seq) {
      await this.loadOlder(1000);
    }
  }

  private async prependPage(limit: number): Promise<void> {
    const first = this.get().entries[0];
    if (!first || !this.get().hasOlder) return;
    this.patch({ loadingOlder: true });
    try {
      const request = { sessionId: this.id, before: first.seq, limit };
      const { events, hasMore } = await this.call("session.history", request);
      const { entries, rows } = this.get();
      const reloadedMeanwhile = entries[0] !== first;
      if (reloadedMeanwhile) return;
      this.patch({
        entries: [...events, ...entries],
        rows: [...foldRows([], events), ...rows],
        hasOlder: hasMore,
      });
    } finally {
      this.patch({ loadingOlder: false });
    }
  }

  private install({ session, events, hasMore, inbox, todos, tasks }: History): void {
    this.head = session.head;
    this.streamed = 0;
    // The event that would have settled them may be among those that the stream missed.
    if (session.status !== "running") this.drafts.clear();
    const notices = this.notices.filter(({ seq }) => seq > (events[0]?.seq ?? 0));
    const shown = [...events, ...notices].sort((a, b) => a.seq - b.seq);
    this.patch({
      phase: "ready",
      error: null,
      summary: session,
      entries: events,
      rows: foldRows([], shown),
      hasOlder: hasMore,
      inbox,
      todos,
      tasks,
    });
    this.revisions.reloaded();
  }

  private apply(frames: readonly AnyFrame[]): void {
    for (const [index, frame] of frames.entries()) {
      if (frame.method === "session/delta") this.drafts.extend(frame.payload);
      else if (frame.method === "session/event") this.applyEvent(frame.payload.event);
      else this.applyToSummary(frame);
      if (this.loader.loading) {
        this.loader.receive(frames.slice(index + 1));
        return;
      }
    }
  }

  private applyToSummary(frame: AnyFrame): void {
    const summary = summaryAfter(this.get().summary, frame);
    if (summary !== this.get().summary) {
      this.patch({ summary, phase: summary ? "ready" : "missing" });
    }
  }

  /**
   * The first events of the stream may be in the history already. Such an entry is skipped, but
   * its effect on the inbox and the drafts is not: the events before it were just replayed too.
   */
  private applyEvent(event: AnyEvent): void {
    if (event.seq <= this.streamed) return;
    this.streamed = event.seq;
    this.drafts.settle(event);
    const changes = waitingWorkAfter(this.get(), event);
    if (changes) this.patch(changes);
    this.revisions.note(event);
    if (event.type === "extension/notice") this.addNotice(event);
    if (event.type === "files/restored") this.patch({ lastRestore: event.data });
    if (event.type === "head/moved") {
      this.patch({ lastRestore: null });
      this.notices = [];
      void this.loader.load();
    }
    if (event.parent === undefined || event.seq <= this.head) return;
    if (event.parent === this.head) this.append(event);
    else void this.loader.load();
  }

  private addNotice(notice: AnyEvent): void {
    if (this.notices.some(({ seq }) => seq === notice.seq)) return;
    this.notices.push(notice);
    this.patch({ rows: foldRows(this.get().rows, [notice]) });
  }

  private append(entry: AnyEvent): void {
    const { entries, rows, todos } = this.get();
    this.head = entry.seq;
    this.patch({
      entries: [...entries, entry],
      rows: foldRows(rows, [entry], entries),
      todos: entry.type === "todo/list" ? entry.data.todos : todos,
    });
  }
}

function waitingWorkAfter(
  { inbox, tasks }: SessionSnapshot,
  event: AnyEvent,
): Partial<SessionSnapshot> | null {
  switch (event.type) {
    case "input/queued": {
      const { input, before } = event.data;
      const others = inbox.filter(({ inputId }) => inputId !== input.inputId);
      const place = others.findIndex(({ inputId }) => inputId === before);
      return {
        inbox: place < 0 ? upsert(inbox, input, "inputId") : others.toSpliced(place, 0, input),
      };
    }
    case "input/edited":
      return { inbox: upsert(inbox, event.data.input, "inputId") };
    case "input/removed":
    case "user/message":
      return { inbox: inbox.filter((input) => input.inputId !== event.data.inputId) };
    case "task/changed":
      return { tasks: upsert(tasks, event.data.task, "taskId") };
    default:
      return null;
  }
}

/** What the view of a row, or of a part of one, is given. */
export interface RowProps<Kind extends Row = Row> {
  session: Session;
  row: Kind;
}

/** Keeps one value for each session, made at its first use, for as long as that is in memory. */
export function perSession<Value>(make: (session: Session) => Value): (session: Session) => Value {
  const values = new WeakMap<Session, Value>();
  return (session) => {
    const value = values.get(session) ?? make(session);
    values.set(session, value);
    return value;
  };
}

/** Puts `item` in place of the one with the same `key`, or else at the end. */
function upsert<T>(items: readonly T[], item: T, key: keyof T): T[] {
  const index = items.findIndex((other) => other[key] === item[key]);
  return index < 0 ? [...items, item] : items.with(index, item);
}
