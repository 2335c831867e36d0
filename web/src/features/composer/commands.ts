import { messageOf } from "../../api/errors";
import type { Summary } from "../../api/types";
import { call } from "../../state";
import { Store } from "../../state/store";
import { forgetAttachments } from "./attachments";
import { parseCommand, parseShellCommand } from "./completion";
import { changeDraft } from "./drafts";
import { type Prompt, payloadOf } from "./prompt";

/** What a session's last command said. */
export interface Answer {
  text: string;
  failed: boolean;
  /** The answer is shown only while `stateOf` gives this. A refusal has no such state. */
  state?: string;
}

/** By session. */
export const commandRuns = new Store<Readonly<Record<string, Answer | "running" | undefined>>>({});

/** All that a command's answer may be about. `head` is the last entry of the branch. */
export function stateOf(summary: Summary, head: number | undefined): string {
  const { status, agent, model, effort, mode, cwd, title, addDirs, goal, mounts, worktree } =
    summary;
  const place = status === "idle" && head;
  const servers = mounts.map(({ state }) => state);
  const settings = [agent, model, effort, mode, cwd, title, addDirs];
  return JSON.stringify([status, place, settings, goal?.state, servers, worktree?.state]);
}

export function dismissAnswer(sessionId: string): void {
  commandRuns.patch({ [sessionId]: undefined });
}

/** Runs the `/` or `!` command in `prompt`. On success it clears the draft and returns true. */
export async function runCommand(sessionId: string, prompt: Prompt): Promise<boolean> {
  const shellCommand = parseShellCommand(prompt.text);
  if (shellCommand) return runShellCommand(sessionId, shellCommand, prompt.text);
  const command = parseCommand(prompt.text);
  if (!command) return false;
  commandRuns.patch({ [sessionId]: "running" });
  const history = () => call("session.history", { sessionId, limit: 1 });
  try {
    const { attachments } = await payloadOf(prompt);
    // A command may send a prompt, which must not set the held messages going unasked.
    const before = (await history()).session;
    if (before.stopped) await call("inbox.hold", { sessionId });
    const { text, attached } = await call("session.command", {
      sessionId,
      ...command,
      attachments,
    });
    const sent = attached ? prompt.attachments : [];
    changeDraft(sessionId, (now) => ({
      text: now.text === prompt.text ? "" : now.text,
      attachments: now.attachments.filter(({ id }) => !sent.some((one) => one.id === id)),
    }));
    forgetAttachments(sent);
    const { session, events } = await history();
    // The work that it announced, such as compacting, may be over already.
    const isOver = events.some(({ type, seq }) => type === "turn/end" && seq > before.seq);
    const answer = { text, failed: false, state: stateOf(session, session.head) };
    commandRuns.patch({ [sessionId]: text && !isOver ? answer : undefined });
    return true;
  } catch (error) {
    commandRuns.patch({ [sessionId]: { text: messageOf(error), failed: true } });
    return false;
  }
}

async function runShellCommand(sessionId: string, command: string, typed: string) {
  commandRuns.patch({ [sessionId]: "running" });
  try {
    await call("task.run", { sessionId, command });
    changeDraft(sessionId, (now) => (now.text === typed ? { ...now, text: "" } : now));
    dismissAnswer(sessionId);
    return true;
  } catch (error) {
    commandRuns.patch({ [sessionId]: { text: messageOf(error), failed: true } });
    return false;
  }
}
