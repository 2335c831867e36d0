import type { AnyEvent, SessionDelta } from "../api/types";
import { Store } from "./store";

const LONGEST_OUTPUT = 100_000;

interface DraftsSnapshot {
  text: string;
  reasoning: string;
  activity: string;
  /** The end of what each running call has printed, by call id. */
  outputs: ReadonlyMap<string, string>;
}

const NO_REPLY = { text: "", reasoning: "", activity: "" };
const ENDS_REPLY = new Set<AnyEvent["type"]>([
  "assistant/message",
  "step/retry",
  "context/trimmed",
  "context/summary",
]);

/** What is being streamed. However fast deltas come, listeners hear once an animation frame. */
export class Drafts extends Store<DraftsSnapshot> {
  private next: DraftsSnapshot;
  private scheduled = false;

  constructor() {
    super({ ...NO_REPLY, outputs: new Map() });
    this.next = this.get();
  }

  extend({ kind, text, reset, callId }: SessionDelta): void {
    if (kind !== "output") {
      this.next = { ...this.next, [kind]: reset ? text : this.next[kind] + text };
    } else if (callId !== null) {
      const output = reset ? text : (this.next.outputs.get(callId) ?? "") + text;
      const outputs = new Map(this.next.outputs).set(callId, output.slice(-LONGEST_OUTPUT));
      this.next = { ...this.next, outputs };
    }
    if (this.scheduled) return;
    this.scheduled = true;
    requestAnimationFrame(() => {
      this.scheduled = false;
      this.set(this.next);
    });
  }

  clear(): void {
    this.next = { ...NO_REPLY, outputs: new Map() };
    this.set(this.next);
  }

  /** Drops the draft that this event replaces: at once, so that the two never show together. */
  settle(event: AnyEvent): void {
    if (ENDS_REPLY.has(event.type)) {
      this.next = { ...this.next, ...NO_REPLY };
    } else if (event.type === "turn/end") {
      this.clear();
    } else if (event.type === "tool/result") {
      const outputs = new Map(this.next.outputs);
      outputs.delete(event.data.callId);
      this.next = { ...this.next, outputs };
    } else {
      return;
    }
    this.set(this.next);
  }
}
