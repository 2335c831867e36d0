import { GitBranch, GitMergeConflict } from "lucide-react";
import type { GitStatus } from "../../api/types";
import { Button } from "../../components/Button";
import { defineStrings } from "../../i18n";
import { togglePanel } from "../../state/panel";
import styles from "./GitChip.module.css";

export const useChipStrings = defineStrings(
  {
    forges: "Forges",
    fromForge: "From an issue or pull request",
    detached: "Detached HEAD",
    conflicts: "conflicts",
    clean: "nothing uncommitted",
    uncommitted: (count: number) => `${count} uncommitted`,
    toPush: (count: number) => `${count} to push`,
    behind: (count: number) => `${count} behind`,
  },
  {
    forges: "代码托管",
    fromForge: "从议题或拉取请求开始",
    detached: "游离的 HEAD",
    conflicts: "有冲突",
    clean: "没有未提交的更改",
    uncommitted: (count) => `${count} 个未提交`,
    toPush: (count) => `${count} 个待推送`,
    behind: (count) => `落后 ${count} 个提交`,
  },
);

/** The branch's state in a few signs. It opens the Git panel. */
export function GitChip({ status }: { status: GitStatus | undefined }) {
  const t = useChipStrings();
  if (!status?.root) return null;
  const { branch, fileCount, files, push, sources } = status;
  const conflicts = files[0]?.change === "conflicted";
  const ahead = push?.ahead ?? 0;
  const behind = Math.max(0, ...sources.map((source) => source.behind));
  const facts = [
    conflicts && t.conflicts,
    fileCount > 0 ? t.uncommitted(fileCount) : t.clean,
    ahead > 0 && t.toPush(ahead),
    behind > 0 && t.behind(behind),
  ];
  const label = `Git: ${[branch || t.detached, ...facts].filter(Boolean).join(", ")}`;
  return (
    <Button
      variant="ghost"
      size="small"
      className={styles.chip}
      icon={conflicts ? <GitMergeConflict className={styles.conflict} /> : <GitBranch />}
      title={label}
      onClick={() => togglePanel("git")}
    >
      <span className="visually-hidden">{label}</span>
      {fileCount > 0 && <span aria-hidden>±{fileCount}</span>}
      {ahead > 0 && <span aria-hidden>↑{ahead}</span>}
      {behind > 0 && <span aria-hidden>↓{behind}</span>}
    </Button>
  );
}
