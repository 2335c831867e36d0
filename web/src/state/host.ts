import { Client } from "../api/client";
import type { StreamStatus } from "../api/hub";
import { Stream, type StreamReport } from "../api/stream";
import type { AnyFrame, HostDescription } from "../api/types";
import { Session } from "./session";
import { SessionList } from "./sessionList";
import { Store } from "./store";
import { sessionIdOf } from "./summary";

const SESSIONS_KEPT = 8;

interface ConnectionSnapshot {
  status: StreamStatus;
  description: HostDescription | null;
  /** Set while the host cannot write. */
  storageError: string | null;
}

/** Everything that this tab knows of the host. It passes each frame to the object it concerns. */
export class Host {
  readonly connection = new Store<ConnectionSnapshot>({
    status: "connecting",
    description: null,
    storageError: null,
  });
  readonly client: Client;
  readonly list: SessionList;
  private readonly stream: Stream;
  /** The least recently opened comes first. */
  private readonly opened = new Map<string, Session>();
  private readonly frameListeners = new Set<(frame: AnyFrame) => void>();

  constructor(root: string) {
    this.client = new Client(root, () => this.connection.patch({ status: "unauthorized" }));
    this.stream = new Stream(root, (report) => this.receive(report));
    this.list = new SessionList(this.client.call, this.follow);
    this.list.loader.ensure();
  }

  /** The same object for as long as it is among the recently opened, which are kept current. */
  open(id: string): Session {
    const session = this.opened.get(id) ?? new Session(id, this.client.call, this.follow);
    this.opened.delete(id);
    this.opened.set(id, session);
    for (const stale of [...this.opened.keys()].slice(0, -SESSIONS_KEPT)) this.opened.delete(stale);
    session.loader.ensure();
    return session;
  }

  readonly reconnect = () => this.stream.wake();

  /** Tells the host which session the person is viewing. */
  look(sessionId: string | null): void {
    this.stream.look(sessionId);
  }

  /** For what reacts to a moment and keeps no state. Returns the function that unsubscribes. */
  onFrame(listener: (frame: AnyFrame) => void): () => void {
    this.frameListeners.add(listener);
    return () => void this.frameListeners.delete(listener);
  }

  private readonly follow = () => this.stream.watch([...this.opened.keys()]);

  private receive(report: StreamReport): void {
    switch (report.type) {
      case "frames":
        this.distribute(report.frames);
        break;
      case "status":
        this.changeStatus(report.status);
        break;
      case "reset":
        for (const { loader } of [this.list, ...this.opened.values()]) void loader.load();
        break;
    }
  }

  private changeStatus(status: StreamStatus): void {
    if (status === "live" && this.connection.get().status === "lost") this.client.resend();
    this.connection.patch({ status });
    if (status === "live") this.refresh();
  }

  private distribute(frames: AnyFrame[]): void {
    for (const frame of frames) {
      this.client.log.add("server-request", frame.rpcId, frame.method, frame.payload);
      if (frame.method === "host/storage") {
        this.connection.patch({ storageError: frame.payload.error });
      }
      for (const listener of this.frameListeners) listener(frame);
    }
    this.list.loader.receive(frames);
    for (const [id, session] of this.opened) {
      session.loader.receive(frames.filter((frame) => sessionIdOf(frame) === id));
    }
  }

  /** Fetches what the stream does not replay, and what failed while the host was away. */
  private refresh(): void {
    for (const { loader } of [this.list, ...this.opened.values()]) loader.ensure();
    this.client.call("host.describe", {}).then(
      (description) =>
        this.connection.patch({ description, storageError: description.storageError }),
      (error) => console.warn("The host could not be described.", error),
    );
  }
}
