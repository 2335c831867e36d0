import type { AnyFrame, Ask, Summary } from "../api/types";

export function sessionIdOf(frame: AnyFrame): string | undefined {
  return (frame.payload as { sessionId?: string }).sessionId;
}

/** A session's summary after one of its frames; the same object if the frame has no bearing. */
export function summaryAfter(summary: Summary | undefined, frame: AnyFrame): Summary | undefined {
  switch (frame.method) {
    case "session/added":
    case "session/updated":
      return frame.payload.session;
    case "session/removed":
      return undefined;
    case "session/status":
      return summary && { ...summary, status: frame.payload.status };
    case "approval/requested":
    case "question/requested": {
      const { ask } = frame.payload;
      if (!summary || summary.asks.some(({ askId }) => askId === ask.askId)) return summary;
      return { ...summary, asks: [...summary.asks, ask] };
    }
    case "approval/resolved":
    case "question/resolved": {
      const { askId } = frame.payload;
      return summary && { ...summary, asks: summary.asks.filter((ask) => ask.askId !== askId) };
    }
    default:
      return summary;
  }
}

/** The folder that a person chose for a session. A worktree is Covey's, and may be discarded. */
export function projectOf({ cwd, worktree, machine }: Summary): string {
  return withMachine(machine, worktree?.origin ?? cwd);
}

/** A session's folder as a request must name it. Its bare `cwd` would mean one on the host. */
export function folderOf({ cwd, machine }: Summary): string {
  return withMachine(machine, cwd);
}

/** A folder on another machine is spelled `box:/srv/app`. */
export function withMachine(machine: string | null, path: string): string {
  return machine ? `${machine}:${path}` : path;
}

export function withoutMachine(folder: string): string {
  return machineOf(folder) ? folder.slice(folder.indexOf(":") + 1) : folder;
}

/** Null for a folder on the host's own machine. */
export function machineOf(folder: string): string | null {
  return /^([\w.-]+):(?:[/~]|$)/.exec(folder)?.[1] ?? null;
}

/** The session, its parent, and so on up to its root. Imported sessions could form a ring. */
export function lineageOf(sessionId: string, byId: ReadonlyMap<string, Summary>): Summary[] {
  const lineage: Summary[] = [];
  let session = byId.get(sessionId);
  while (session && !lineage.includes(session)) {
    lineage.push(session);
    session = session.parentId === null ? undefined : byId.get(session.parentId);
  }
  return lineage;
}

/** A session goes on working while changed settings, or a command's connection, wait for a person. */
export function holdsUpWork({ request }: Ask): boolean {
  return request.kind !== "approval" || !["accept", "connect"].includes(request.action);
}
