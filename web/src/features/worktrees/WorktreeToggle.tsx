import { FolderGit2 } from "lucide-react";
import { Button } from "../../components/Button";
import { Tooltip } from "../../components/Tooltip";
import { defineStrings } from "../../i18n";
import styles from "./WorktreeToggle.module.css";

const useStrings = defineStrings(
  { label: "Worktree", hint: "Work on a branch of its own, to merge or discard later" },
  { label: "工作树", hint: "在独立分支上工作，之后再合并或丢弃" },
);

interface WorktreeToggleProps {
  value: boolean;
  disabled?: boolean;
  onChange(value: boolean): void;
}

/** Whether a new session gets a git worktree. It sits among the pickers of a prompt box. */
export function WorktreeToggle({ value, disabled, onChange }: WorktreeToggleProps) {
  const t = useStrings();
  return (
    <Tooltip text={t.hint}>
      <Button
        className={styles.toggle}
        variant="ghost"
        size="small"
        icon={<FolderGit2 />}
        aria-pressed={value}
        disabled={disabled}
        onClick={() => onChange(!value)}
      >
        {t.label}
      </Button>
    </Tooltip>
  );
}
