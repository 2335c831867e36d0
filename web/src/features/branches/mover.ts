import { hasCode, messageOf } from "../../api/errors";
import type { Moved, Restored } from "../../api/types";
import { call } from "../../state";
import { keep, keptValue } from "../../state/kept";
import { narrow } from "../../state/layout";
import { navigate } from "../../state/router";
import type { Session } from "../../state/session";
import { perSession } from "../../state/session";
import { Store } from "../../state/store";
import type { FileChoice } from "../changes";
import { focusComposer } from "../composer";
import { newestBelow } from "./places";

/** `entry` is where to go, the sibling to flip to, the message to edit or the reply to retry. */
export type Move = { entry: number; summarise?: boolean } & (
  | { kind: "go" | "retry" }
  | { kind: "edit"; text: string; keepAttachments: boolean }
  | {
      kind: "flip";
      step: 1 | -1;
      /** The switch's distance from the top of the conversation, in pixels. */
      top: number;
    }
);

export type MovePhase =
  | { name: "working"; move: Move }
  /** The person must say whether the files go along. */
  | { name: "offered"; move: Move; preview: Restored }
  | { name: "busy"; move: Move }
  | { name: "failed"; move: Move; message: string }
  /** `files` reports the restore or, if nothing could be restored, why not. */
  | { name: "moved"; move: Move; moved: Moved; files: Restored | null };

interface MoverSnapshot {
  phase: MovePhase | null;
  /** Kept here, since a row goes when it scrolls out of view. */
  editing: { entry: number; text: string } | null;
}

/** Takes a session to another branch, with one question on the way if files would differ. */
class Mover extends Store<MoverSnapshot> {
  constructor(private readonly session: Session) {
    const key = `edit.${session.id}`;
    super({ phase: null, editing: keptValue<MoverSnapshot["editing"]>(key) ?? null });
    this.subscribe(() => keep(key, this.get().editing));
  }

  /** Never rejects: the phase says how it went. */
  async start(move: Move): Promise<void> {
    if (this.get().phase?.name === "working") return;
    if (this.session.get().summary?.status !== "idle") {
      this.patch({ phase: { name: "busy", move } });
      return;
    }
    this.patch({ phase: { name: "working", move } });
    const preview = await this.preview(move);
    const hasChoice = preview.files.length > 0 || preview.conflicts.some((it) => it.ifIncluded);
    if (hasChoice) this.patch({ phase: { name: "offered", move, preview } });
    else await this.finish(move, null, preview);
  }

  /** With no `choice`, the files stay as they are. */
  async finish(move: Move, choice: FileChoice | null, obstacles?: Restored): Promise<void> {
    this.patch({ phase: { name: "working", move } });
    try {
      const moved = await this.send(move, choice);
      const files = moved.restored ?? obstacles ?? null;
      const editing = move.kind === "edit" ? null : this.get().editing;
      this.patch({ phase: { name: "moved", move, moved, files }, editing });
      // The pressed button went with its row, so the focus needs a new place.
      if (move.kind !== "flip" && !narrow.get()) focusComposer(this.session.id);
    } catch (error) {
      const failed = { name: "failed", move, message: messageOf(error) } as const;
      this.patch({ phase: hasCode(error, "busy") ? { name: "busy", move } : failed });
    }
  }

  readonly dismiss = () => this.patch({ phase: null });

  async fork(entry: number): Promise<string> {
    const { sessionId } = await call("session.fork", { sessionId: this.session.id, entry });
    navigate({ page: "session", sessionId });
    return sessionId;
  }

  private send(move: Move, choice: FileChoice | null): Promise<Moved> {
    const { entry, summarise = false } = move;
    const files = { restoreFiles: choice !== null, ...choice };
    const request = { sessionId: this.session.id, entry, summarise, ...files };
    switch (move.kind) {
      case "go":
      case "flip":
        return call("session.branch", { ...request, toLeaf: move.kind === "flip" });
      case "retry":
        return call("session.retry", request);
      case "edit":
        return call("session.edit", {
          ...request,
          text: move.text,
          keepAttachments: move.keepAttachments,
        });
    }
  }

  /** Trouble with checkpoints must not bar the way, so it becomes a warning. */
  private async preview(move: Move): Promise<Restored> {
    try {
      const entry = await this.destination(move);
      return await call("changes.previewRestore", { sessionId: this.session.id, entry });
    } catch (error) {
      return { files: [], conflicts: [], warnings: [messageOf(error)] };
    }
  }

  /** An entry at which the files were as they are where the move ends. */
  private async destination({ kind, entry }: Move): Promise<number> {
    if (kind === "retry") return this.messageAbove(entry);
    if (kind !== "flip") return entry;
    const { nodes } = await call("session.tree", { sessionId: this.session.id });
    return newestBelow(nodes, entry);
  }

  private async messageAbove(entry: number): Promise<number> {
    const { entries, hasOlder } = this.session.get();
    const message = entries.findLast(({ type, seq }) => type === "user/message" && seq <= entry);
    if (message || !hasOlder) return message?.seq ?? entry;
    await this.session.loadOlder(1000);
    return this.messageAbove(entry);
  }
}

export const moverOf = perSession((session) => new Mover(session));
