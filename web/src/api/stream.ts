import { type Command, Hub, type Report, type Tab } from "./hub";

export type StreamReport = Exclude<Report, { type: "watching" | "awake" }>;
type Send = (command: Command) => void;

const WORKER_PATIENCE_MS = 3_000;

/** This tab's end of the hub, which lives in a shared worker where the browser has those. */
export class Stream {
  private send: Send;
  private nextTicket = 1;
  private waiting: { ticket: number; resolve: () => void }[] = [];
  private watchdog: ReturnType<typeof setTimeout> | undefined;

  constructor(
    private readonly root: string,
    private readonly onReport: (report: StreamReport) => void,
  ) {
    this.send = "SharedWorker" in globalThis ? this.joinSharedHub() : this.startOwnHub();
    addEventListener("online", this.wake);
    addEventListener("pagehide", () => this.send({ type: "leave" }));
    // A page that returns from the back-forward cache has missed frames.
    addEventListener("pageshow", (event) => event.persisted && location.reload());
    document.addEventListener("visibilitychange", () => document.hidden || this.wake());
  }

  /** Names the sessions to follow. Once it resolves, no later frame will be missed. */
  watch(sessions: string[]): Promise<void> {
    const ticket = this.nextTicket++;
    return new Promise((resolve) => {
      this.waiting.push({ ticket, resolve });
      this.send({ type: "watch", sessions, ticket });
    });
  }

  /** Names the session that the person is viewing. Repeat it, or it lapses after some minutes. */
  look(sessionId: string | null): void {
    this.send({ type: "look", sessionId });
  }

  /** Also checks on the worker, since a browser may end one in the background without a word. */
  readonly wake = () => {
    clearTimeout(this.watchdog);
    this.watchdog = setTimeout(this.replaceWorker, WORKER_PATIENCE_MS);
    this.send({ type: "wake" });
  };

  private readonly replaceWorker = () => {
    this.send({ type: "leave" });
    this.send = this.startOwnHub();
    this.onReport({ type: "reset" });
  };

  private readonly receive: Tab = (report) => {
    if (report.type === "awake") return clearTimeout(this.watchdog);
    if (report.type !== "watching") return this.onReport(report);
    for (const { ticket, resolve } of this.waiting) if (ticket <= report.ticket) resolve();
    this.waiting = this.waiting.filter(({ ticket }) => ticket > report.ticket);
  };

  private joinSharedHub(): Send {
    const worker = new SharedWorker(new URL("./hub.worker.ts", import.meta.url), {
      type: "module",
      name: this.root,
    });
    worker.port.onmessage = ({ data }) => this.receive(data);
    worker.onerror = this.replaceWorker;
    return (command) => worker.port.postMessage(command);
  }

  private startOwnHub(): Send {
    const hub = new Hub(this.root);
    const releaseIfHidden = () => document.hidden && hub.pause();
    document.addEventListener("visibilitychange", releaseIfHidden);
    return (command) => {
      hub.handle(this.receive, command);
      releaseIfHidden();
    };
  }
}
