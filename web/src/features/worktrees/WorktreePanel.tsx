import { FolderGit2 } from "lucide-react";
import type { Worktree } from "../../api/types";
import { Badge } from "../../components/Badge";
import { CopyButton } from "../../components/CopyButton";
import type { PanelProps } from "../../components/definePanel";
import { EmptyState } from "../../components/EmptyState";
import { Notice } from "../../components/Notice";
import { shortPath } from "../../components/paths";
import { useStore, useUserHome } from "../../state";
import { KeptWorktrees } from "./KeptWorktrees";
import { Review } from "./Review";
import { useStrings } from "./strings";
import styles from "./Worktrees.module.css";

export default function WorktreePanel({ session }: PanelProps) {
  const t = useStrings();
  const worktree = useStore(session, ({ summary }) => summary?.worktree);
  return (
    <div className={styles.panel}>
      {worktree ? (
        <>
          <Branch worktree={worktree} />
          {worktree.state === "discarded" ? (
            <>
              <Notice>{t.wasDiscarded}</Notice>
              {worktree.kept && <KeptWork name={worktree.kept} />}
            </>
          ) : (
            <Review session={session} branch={worktree.branch} />
          )}
        </>
      ) : (
        <EmptyState icon={<FolderGit2 />} title={t.none} text={t.noneHint} />
      )}
      <KeptWorktrees />
    </div>
  );
}

function Branch({ worktree }: { worktree: Worktree }) {
  const { branch, source, mergesInto, path, state } = worktree;
  const t = useStrings();
  const home = useUserHome();
  return (
    <div className={styles.card}>
      <FolderGit2 />
      <div>
        <code title={path}>{branch}</code>
        <small>{t.into(shortPath(mergesInto || source, home))}</small>
      </div>
      {state !== "open" && (
        <Badge tone={state === "merged" ? "success" : "neutral"}>{t.states[state]}</Badge>
      )}
    </div>
  );
}

function KeptWork({ name }: { name: string }) {
  const t = useStrings();
  const command = `git branch recovered ${name}`;
  return (
    <div className={styles.card}>
      <div>
        <small>{t.keptAs}</small>
        <code>{command}</code>
      </div>
      <CopyButton text={command} />
    </div>
  );
}
