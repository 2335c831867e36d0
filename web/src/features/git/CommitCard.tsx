import { GitCommitHorizontal } from "lucide-react";
import { useState } from "react";
import type { GitStatus } from "../../api/types";
import { Badge } from "../../components/Badge";
import { Button } from "../../components/Button";
import { Card, Detail } from "../../components/Cards";
import { Checkbox } from "../../components/Field";
import { call, useOnline } from "../../state";
import { useKept } from "../../state/kept";
import { openPanel } from "../../state/panel";
import type { Session } from "../../state/session";
import { DraftDialog } from "./DraftDialog";
import styles from "./git.module.css";
import { useStrings } from "./strings";

const TONES = {
  added: "success",
  modified: "neutral",
  deleted: "danger",
  conflicted: "attention",
} as const;

export function CommitCard({ session, status }: { session: Session; status: GitStatus }) {
  const t = useStrings();
  const sessionId = session.id;
  const online = useOnline();
  const [leftOut, setLeftOut] = useKept<string[]>(`git-left-out-${sessionId}`, []);
  /** Fixed when the dialog opens, so that a file which appears later is not committed unseen. */
  const [committing, setCommitting] = useState<string[] | null>(null);
  const { files, fileCount } = status;
  const isMerge = status.operation === "merge";
  const all = files.map(({ path }) => path);
  const unchosen = new Set(leftOut);
  const chosen = all.filter((path) => !unchosen.has(path));

  function choose(path: string, on: boolean) {
    setLeftOut(all.filter((other) => (other === path ? !on : unchosen.has(other))));
  }

  return (
    <Card title={t.uncommitted}>
      {fileCount === 0 && <Detail>{t.clean}</Detail>}
      {files.length > 1 && (
        <Checkbox
          label={t.allFiles(files.length)}
          checked={chosen.length === all.length}
          onChange={(on) => setLeftOut(on ? null : all)}
        />
      )}
      <ul className={styles.files}>
        {files.map(({ path, change }) => (
          <li key={path}>
            <Checkbox
              label={path}
              checked={!unchosen.has(path)}
              onChange={(on) => choose(path, on)}
            />
            <Badge tone={TONES[change]}>{t.changes[change]}</Badge>
          </li>
        ))}
      </ul>
      {fileCount > files.length && <Detail>{t.notListed(fileCount - files.length)}</Detail>}
      {(fileCount > 0 || isMerge) && (
        <div className={styles.actions}>
          <Button
            size="small"
            onClick={() => openPanel.set({ name: "changes", compare: "uncommitted" })}
          >
            {t.review}
          </Button>
          <Button
            size="small"
            variant="primary"
            icon={<GitCommitHorizontal />}
            disabled={!online || (chosen.length === 0 && !isMerge)}
            onClick={() => setCommitting(chosen)}
          >
            {t.commitEllipsis}
          </Button>
        </div>
      )}
      {committing && (
        <DraftDialog
          title={isMerge ? t.commitMerge : t.commitFiles(committing.length)}
          label={t.message}
          submitLabel={t.commit}
          draft={{ sessionId, kind: "commit", paths: committing }}
          onSubmit={(message, skipHooks) =>
            call("git.commit", { sessionId, message, paths: committing, skipHooks })
          }
          onClose={() => setCommitting(null)}
        />
      )}
    </Card>
  );
}
