import { Trash2 } from "lucide-react";
import { useState } from "react";
import type { ListedWorktree } from "../../api/types";
import { ActionButton } from "../../components/ActionButton";
import { Badge } from "../../components/Badge";
import { IconButton } from "../../components/Button";
import { Notice } from "../../components/Notice";
import { useUntitled } from "../../components/strings";
import { showNews } from "../../components/Toast";
import { useQuery } from "../../components/useQuery";
import { call, callUndoably, useOnline } from "../../state";
import { leavePanelFor, openPanel } from "../../state/panel";
import { navigate } from "../../state/router";
import { DiscardDialog } from "./DiscardDialog";
import { useStrings } from "./strings";
import styles from "./Worktrees.module.css";

/** Those that outlived their sessions, since they held unmerged work. */
export async function listKept(): Promise<ListedWorktree[]> {
  const { worktrees } = await call("worktree.list", {});
  return worktrees.filter(({ sessionIds }) => sessionIds.length === 0);
}

export function KeptWorktrees() {
  const t = useStrings();
  const { value: kept, error, reload } = useQuery(listKept);
  if (error) return <Notice tone="danger">{error}</Notice>;
  if (!kept?.length) return null;
  return (
    <section className={styles.kept} aria-label={t.kept}>
      <h3>{t.kept}</h3>
      <small>{t.keptHint}</small>
      {kept.map((worktree) => (
        <Kept key={worktree.path} worktree={worktree} onRemoved={reload} />
      ))}
    </section>
  );
}

export function Kept({ worktree, onRemoved }: { worktree: ListedWorktree; onRemoved(): void }) {
  const t = useStrings();
  const untitled = useUntitled();
  const { path, branch, title, unmerged, kept } = worktree;
  const online = useOnline();
  const [discarding, setDiscarding] = useState(false);

  async function review() {
    const { sessionId } = await call("session.create", { cwd: path, title: title || null });
    openPanel.set({ name: "worktree" });
    leavePanelFor(sessionId);
    navigate({ page: "session", sessionId });
  }

  async function remove(force: boolean) {
    const undo = await callUndoably("worktree.remove", { path, force });
    if (undo.answer.kept) showNews(t.keptNews(undo.answer.kept));
    return undo;
  }

  return (
    <div className={styles.card}>
      <div>
        {title || untitled} {unmerged && <Badge tone="attention">{t.unmerged}</Badge>}
        <small title={path}>{branch}</small>
        {kept && <small>{kept}</small>}
      </div>
      <ActionButton size="small" action={review}>
        {t.review}
      </ActionButton>
      <IconButton
        size="small"
        label={t.discardNamed(branch)}
        icon={<Trash2 />}
        disabled={!online}
        onClick={() => setDiscarding(true)}
      />
      {discarding && (
        <DiscardDialog
          branch={branch}
          unmerged={unmerged}
          onDiscard={remove}
          onChanged={onRemoved}
          onClose={() => setDiscarding(false)}
        />
      )}
    </div>
  );
}
