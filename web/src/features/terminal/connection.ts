import type { Terminal } from "@xterm/xterm";
import { randomId } from "../../api/client";
import { hasCode } from "../../api/errors";
import type { Method, Methods } from "../../api/types";
import { showError } from "../../components/Toast";
import { host } from "../../state";
import { Store } from "../../state/store";

const RETRY_MS = 1_000;
/** The host answers within 20 seconds, so a request that takes longer was lost on the way. */
const LOST_AFTER_MS = 30_000;

type Phase = { name: "connecting" | "live" | "lost" | "gone" } | { name: "exited"; code: number };

/**
 * Joins an xterm.js terminal to a shell on the host, by plain requests, which pass any proxy.
 * Output is fetched by its offset and input is sent under a key, so a cut loses and doubles nothing.
 */
export class Connection {
  readonly phase = new Store<Phase>({ name: "connecting" });
  private readonly closed = new AbortController();
  private unsent = "";
  private isSending = false;
  private isReplaying = false;

  constructor(
    private readonly terminal: Terminal,
    private readonly address: { sessionId: string; terminalId: string },
  ) {
    void this.follow();
  }

  /** Each character of `bytes` is one byte. */
  send(bytes: string): void {
    // Old output may hold questions to the terminal, whose answers would land on the prompt.
    if (this.isReplaying && bytes.startsWith("\x1b")) return;
    this.unsent += bytes;
    if (!this.isSending) void this.sendAll();
  }

  /** The shell has one size, so the window that was used last sets it. */
  claimSize(): void {
    const { cols: columns, rows } = this.terminal;
    void this.request("terminal.resize", { ...this.address, columns, rows });
  }

  close(): void {
    this.closed.abort();
  }

  private async follow(): Promise<void> {
    let offset = 0;
    for (let wait = false; ; wait = true) {
      await this.untilVisible();
      const output = await this.request("terminal.read", { ...this.address, offset, wait });
      if (!output) return;
      const data = Uint8Array.from(atob(output.data), (byte) => byte.charCodeAt(0));
      if (output.offset > offset) this.terminal.reset();
      this.isReplaying = !wait;
      await new Promise<void>((done) => this.terminal.write(data, done));
      this.isReplaying = false;
      offset = output.offset + data.length;
      if (output.exitCode !== null) {
        return this.phase.set({ name: "exited", code: output.exitCode });
      }
    }
  }

  private async sendAll(): Promise<void> {
    this.isSending = true;
    while (this.unsent) {
      const data = btoa(this.unsent);
      this.unsent = "";
      await this.request("terminal.write", { ...this.address, data, key: randomId() });
    }
    this.isSending = false;
  }

  /** A browser has six connections to a host, and a tab that is hidden must not hold one. */
  private async untilVisible(): Promise<void> {
    const { signal } = this.closed;
    while (document.hidden) {
      await new Promise((done) =>
        document.addEventListener("visibilitychange", done, { once: true, signal }),
      );
    }
  }

  /** Tries until it is answered. Null once the terminal or this connection is gone. */
  private async request<M extends Method>(method: M, payload: Methods[M]["payload"]) {
    while (!this.closed.signal.aborted) {
      try {
        const signal = AbortSignal.any([this.closed.signal, AbortSignal.timeout(LOST_AFTER_MS)]);
        const value = await host.client.callUnlogged(method, payload, signal);
        this.move("live");
        return value;
      } catch (error) {
        if (hasCode(error, "not-found")) {
          this.move("gone");
          break;
        }
        if (hasCode(error, "limit")) {
          showError(error);
          break;
        }
        this.move("lost");
        await new Promise((done) => setTimeout(done, RETRY_MS));
      }
    }
    return null;
  }

  private move(name: "live" | "lost" | "gone"): void {
    const present = this.phase.get().name;
    if (present !== name && present !== "exited") this.phase.set({ name });
  }
}
