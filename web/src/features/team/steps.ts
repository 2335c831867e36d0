/** What each member of a team is doing now. */

import { Stream, type StreamReport } from "../../api/stream";
import type { AnyEvent, AnyFrame, SessionDelta, Team, ToolCall } from "../../api/types";
import { showError } from "../../components/Toast";
import { API_ROOT, call } from "../../state";
import { Loader } from "../../state/loader";
import { Store } from "../../state/store";

export interface Step {
  /** Those of its latest reply that have no result yet. */
  calls: readonly ToolCall[];
  writing: boolean;
  /** The host's own words for a wait, as while it runs a goal's check. */
  activity: string;
  /** The last event that this takes into account. */
  seq: number;
}

/**
 * Follows the members' events without loading their histories. It joins the hub as a tab would,
 * so the sessions that are kept open are not pushed out by a large team.
 */
class Steps extends Store<ReadonlyMap<string, Step>> {
  private memberIds: string[] = [];
  private readonly stream = new Stream(API_ROOT, (report) => this.receive(report));
  private readonly loader = new Loader<Team | null>({
    follow: () => this.stream.watch(this.memberIds),
    fetch: () => this.fetch(),
    install: (team) => this.install(team),
    apply: (frames) => this.apply(frames),
    fail: showError,
  });

  /** The root comes first. An empty list lets go of the team. */
  follow(memberIds: string[]): void {
    this.memberIds = memberIds;
    void this.loader.load();
  }

  private async fetch(): Promise<Team | null> {
    const [sessionId] = this.memberIds;
    return sessionId ? call("team.get", { sessionId }) : null;
  }

  private receive(report: StreamReport): void {
    if (report.type === "frames") this.loader.receive(report.frames);
    if (report.type === "reset") void this.loader.load();
    if (report.type === "status" && report.status === "live") this.loader.ensure();
  }

  private install(team: Team | null): void {
    const steps = new Map<string, Step>();
    for (const { session, call } of team?.members ?? []) {
      const calls = call === null ? [] : [parseCall(call)];
      steps.set(session.sessionId, { calls, writing: false, activity: "", seq: session.seq });
    }
    this.set(steps);
  }

  private apply(frames: readonly AnyFrame[]): void {
    let changed: Map<string, Step> | undefined;
    for (const frame of frames) {
      if (frame.method !== "session/event" && frame.method !== "session/delta") continue;
      const before = (changed ?? this.get()).get(frame.payload.sessionId);
      if (!before) continue;
      const after =
        frame.method === "session/event"
          ? afterEvent(before, frame.payload.event)
          : afterDelta(before, frame.payload);
      if (after === before) continue;
      changed ??= new Map(this.get());
      changed.set(frame.payload.sessionId, after);
    }
    if (changed) this.set(changed);
  }
}

function afterDelta(step: Step, { kind, text, reset }: SessionDelta): Step {
  if (kind === "activity") return { ...step, activity: reset ? text : step.activity + text };
  return kind === "text" && !step.writing ? { ...step, writing: true, activity: "" } : step;
}

function afterEvent(step: Step, event: AnyEvent): Step {
  const { seq } = event;
  if (seq <= step.seq) return step;
  switch (event.type) {
    case "assistant/message": {
      const calls = event.data.blocks.filter((block) => block.kind === "call");
      return { calls, writing: false, activity: "", seq };
    }
    case "tool/result": {
      const calls = step.calls.filter(({ id }) => id !== "" && id !== event.data.callId);
      return { ...step, calls, seq };
    }
    case "turn/end":
      return { calls: [], writing: false, activity: "", seq };
    default:
      return step;
  }
}

/** `team.get` gives a name and the start of the arguments, and no id. */
function parseCall(text: string): ToolCall {
  const [name = ""] = text.split(" ", 1);
  return { kind: "call", id: "", name, arguments: closeJson(text.slice(name.length + 1)) };
}

/** Arguments that were cut short keep those of their texts that are whole, or else the first. */
function closeJson(start: string): string {
  if (start.endsWith("}")) return start;
  const fields = start.match(/"\w+":\s*"(?:[^"\\]|\\[^u]|\\u\w{4})*"?/g) ?? [];
  const whole = fields.filter((field) => /:\s*".*[^\\]"$/.test(field));
  return whole.length > 0 || !fields[0] ? `{${whole.join(",")}}` : `{${fields[0]}…"}`;
}

export const steps = new Steps(new Map());
