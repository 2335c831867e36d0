import type { AnyFrame } from "../api/types";

/** Where a snapshot comes from, and what to do with it and with the frames after it. */
interface Source<Snapshot> {
  /** Resolves once every later frame is sure to arrive. */
  follow(): Promise<void>;
  fetch(): Promise<Snapshot>;
  install(snapshot: Snapshot): void;
  apply(frames: readonly AnyFrame[]): void;
  fail(error: unknown): void;
}

/** Joins a snapshot to the stream: frames that arrive while it loads are applied on top of it. */
export class Loader<Snapshot> {
  private held: AnyFrame[] = [];
  private phase: "unloaded" | "loading" | "loaded" = "unloaded";
  private latest = 0;

  constructor(private readonly source: Source<Snapshot>) {}

  /** Never rejects. A later call supersedes an earlier one. */
  async load(): Promise<void> {
    const attempt = ++this.latest;
    this.phase = "loading";
    try {
      await this.source.follow();
      const snapshot = await this.source.fetch();
      if (attempt !== this.latest) return;
      this.phase = "loaded";
      this.source.install(snapshot);
      this.receive(this.held.splice(0));
    } catch (error) {
      if (attempt !== this.latest) return;
      this.phase = "unloaded";
      this.held = [];
      this.source.fail(error);
    }
  }

  /** Loads unless that has succeeded or is under way. */
  ensure(): void {
    if (this.phase === "unloaded") void this.load();
  }

  receive(frames: readonly AnyFrame[]): void {
    if (this.phase === "loading") this.held.push(...frames);
    else if (this.phase === "loaded") this.source.apply(frames);
  }

  get loading(): boolean {
    return this.phase === "loading";
  }
}
