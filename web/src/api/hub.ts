import { createParser } from "eventsource-parser";
import { Client, postJson } from "./client";
import { ApiError, hasCode } from "./errors";
import type { AnyFrame } from "./types";

/** The host beats every 2 s. After this long without a beat, the connection counts as lost. */
const SILENCE_MS = 4_500;
/** After this long, a tab that wakes does not wait to find out. */
const OVERDUE_MS = 2_500;
const FIRST_BACKOFF_MS = 250;
const LONGEST_BACKOFF_MS = 8_000;
/** A tab that crashes never leaves, so the session that it shows is reported this long at most. */
const LOOK_MS = 180_000;

export type StreamStatus = "connecting" | "live" | "lost" | "unauthorized";

export type Command =
  | { type: "watch"; sessions: string[]; ticket: number }
  /** The session that the person is viewing. The host sends no notifications about it. */
  | { type: "look"; sessionId: string | null }
  /** Reconnect now, unless the stream is live and has beaten lately. */
  | { type: "wake" }
  | { type: "leave" };

export type Report =
  | { type: "status"; status: StreamStatus }
  /** Every frame committed from now on will arrive, so a snapshot taken now leaves no gap. */
  | { type: "watching"; ticket: number }
  /** Answers `wake`. */
  | { type: "awake" }
  | { type: "frames"; frames: AnyFrame[] }
  /** Frames were missed, as when the host refuses the cursor: watch and fetch everything anew. */
  | { type: "reset" };

export type Tab = (report: Report) => void;

/**
 * One event stream for any number of tabs: a browser allows a host only six HTTP/1.1 connections.
 *
 * Cursors cannot be compared, so the hub alone keeps one. A tab watches first and takes its
 * snapshot second; the frames that overlap the snapshot are harmless to apply again.
 */
export class Hub {
  private readonly tabs = new Map<Tab, Set<string>>();
  private readonly looks = new Map<Tab, { sessionId: string; at: number }>();
  private unconfirmed: (() => void)[] = [];
  private status: StreamStatus = "connecting";
  private cursor: string | null = null;
  private failures = 0;
  private paused = false;
  /** By the wall clock, which unlike a timer runs on while a phone sleeps. */
  private heardAt = 0;
  private connection = new AbortController();
  /** Waits for silence while connected, and for the next try while not. */
  private timer: ReturnType<typeof setTimeout> | undefined;

  constructor(private readonly root: string) {}

  handle(tab: Tab, command: Command): void {
    switch (command.type) {
      case "watch":
        this.watch(tab, command.sessions, command.ticket);
        break;
      case "look":
        this.look(tab, command.sessionId);
        break;
      case "wake":
        if (!this.isHealthy) this.connect();
        tab({ type: "awake" });
        break;
      case "leave":
        this.tabs.delete(tab);
        if (this.tabs.size === 0) this.pause();
        this.look(tab, null);
        break;
    }
  }

  /** Releases the connection until the next `wake` or `watch`. */
  pause(): void {
    this.paused = true;
    this.disconnect();
  }

  private get isHealthy(): boolean {
    return !this.paused && this.status === "live" && Date.now() - this.heardAt < OVERDUE_MS;
  }

  private watch(tab: Tab, sessions: string[], ticket: number): void {
    const before = this.tabs.get(tab);
    this.tabs.set(tab, new Set(sessions));
    // A new tab may have just signed in, so it is not told of an earlier refusal.
    if (!before && this.status !== "unauthorized") tab({ type: "status", status: this.status });
    // Even if another tab has the session: only a new connection brings its current drafts.
    if (!before || sessions.some((id) => !before.has(id))) this.connect();
    this.unconfirmed.push(() => tab({ type: "watching", ticket }));
    if (this.cursor !== null) this.confirm();
  }

  /** The stream's request names the viewed sessions, so the host forgets them when it ends. */
  private look(tab: Tab, sessionId: string | null): void {
    if (sessionId !== null) this.looks.set(tab, { sessionId, at: Date.now() });
    else if (!this.looks.delete(tab)) return;
    if (!this.paused && this.tabs.size > 0) this.connect();
  }

  private get looking(): string[] | undefined {
    const fresh = [...this.looks.values()].filter(({ at }) => Date.now() - at < LOOK_MS);
    return fresh.length > 0 ? fresh.map(({ sessionId }) => sessionId) : undefined;
  }

  private confirm(): void {
    for (const send of this.unconfirmed.splice(0)) send();
  }

  private disconnect(): void {
    clearTimeout(this.timer);
    this.connection.abort();
  }

  private connect(): void {
    this.disconnect();
    this.paused = false;
    this.connection = new AbortController();
    const { signal } = this.connection;
    this.expectBeat();
    const end = (error?: unknown) => signal.aborted || this.fail(error);
    this.read(signal).then(end, end);
  }

  private async read(signal: AbortSignal): Promise<void> {
    if (this.cursor === null) {
      const { cursor } = await new Client(this.root).call("session.list", { limit: 1 });
      signal.throwIfAborted();
      this.cursor = cursor;
      this.confirm();
    }
    const reader = (await this.open(signal)).pipeThrough(new TextDecoderStream()).getReader();
    const frames: AnyFrame[] = [];
    const parser = createParser({
      onEvent: ({ id, data }) => {
        if (data) frames.push(JSON.parse(data));
        if (id) this.cursor = id;
      },
    });
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      signal.throwIfAborted();
      this.expectBeat();
      this.heardAt = Date.now();
      this.failures = 0;
      parser.feed(chunk.value);
      this.announce("live");
      this.deliver(frames.splice(0));
    }
  }

  private async open(signal: AbortSignal) {
    const sessions = [...new Set([...this.tabs.values()].flatMap((ids) => [...ids]))];
    const body = JSON.stringify({ sessions, since: this.cursor, looking: this.looking });
    const response = await postJson(`${this.root}events`, body, signal);
    if (response.ok && response.headers.get("Content-Type")?.includes("json")) {
      const { code, message } = (await response.json()).result.error;
      throw new ApiError(code, message);
    }
    if (response.ok && response.body) return response.body;
    const codes: Record<number, ApiError["code"]> = { 400: "invalid", 401: "unauthorized" };
    throw new ApiError(codes[response.status] ?? "unreachable", response.statusText);
  }

  private deliver(frames: AnyFrame[]): void {
    for (const [tab, sessions] of this.tabs) {
      const wanted = frames.filter((frame) =>
        frame.method === "session/event" || frame.method === "session/delta"
          ? sessions.has(frame.payload.sessionId)
          : true,
      );
      if (wanted.length > 0) tab({ type: "frames", frames: wanted });
    }
  }

  private expectBeat(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.fail(), SILENCE_MS);
  }

  private fail(error?: unknown): void {
    this.disconnect();
    if (hasCode(error, "unauthorized")) {
      this.announce("unauthorized", { again: true });
      return;
    }
    this.announce("lost");
    const ceiling = Math.min(FIRST_BACKOFF_MS * 2 ** this.failures++, LONGEST_BACKOFF_MS);
    this.timer = setTimeout(() => this.connect(), ceiling * (0.5 + Math.random() / 2));
    if (hasCode(error, "invalid")) {
      this.cursor = null;
      for (const tab of this.tabs.keys()) tab({ type: "reset" });
    }
  }

  private announce(status: StreamStatus, { again = false } = {}): void {
    if (status === this.status && !again) return;
    this.status = status;
    for (const tab of this.tabs.keys()) tab({ type: "status", status });
  }
}
