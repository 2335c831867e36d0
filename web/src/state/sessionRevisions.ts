import type { AnyEvent } from "../api/types";
import { Store } from "./store";

const CHANGES_TREE = new Set<string>([
  "user/message",
  "assistant/message",
  "context/summary",
  "turn/end",
  "entry/labelled",
]);
const CHANGES_FILES = new Set<string>([
  "tool/result",
  "turn/end",
  "files/restored",
  "task/changed",
  "session/status",
  "session/folder",
]);

/** Counts up when something that the stream does not carry should be fetched again. */
export class Revisions extends Store<{ tree: number; siblings: number; files: number }> {
  /** The entries that could still start a branch. Only the first after a move of the head can. */
  private mayBranch = new Set<string>();

  constructor() {
    super({ tree: 0, siblings: 0, files: 0 });
  }

  reloaded(): void {
    this.mayBranch = new Set(["user/message", "assistant/message", "turn/end"]);
    this.count(true, true, true);
  }

  note({ type }: AnyEvent): void {
    this.count(CHANGES_TREE.has(type), this.mayBranch.delete(type), CHANGES_FILES.has(type));
  }

  private count(tree: boolean, siblings: boolean, files: boolean): void {
    const before = this.get();
    this.set({
      tree: before.tree + Number(tree),
      siblings: before.siblings + Number(siblings),
      files: before.files + Number(files),
    });
  }
}
