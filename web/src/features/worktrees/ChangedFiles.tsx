import { FileMinus, FilePen, FilePlus } from "lucide-react";
import { useState } from "react";
import type { WorktreeFile } from "../../api/types";
import { Button } from "../../components/Button";
import { LineCounts } from "../../components/LineCounts";
import { openPanel } from "../../state/panel";
import { useStrings } from "./strings";
import styles from "./Worktrees.module.css";

const FIRST_FILES = 100;
const ICONS = { added: FilePlus, modified: FilePen, deleted: FileMinus };

/** Each file opens in the review of the branch against its base. */
export function ChangedFiles({ files }: { files: WorktreeFile[] }) {
  const t = useStrings();
  const [all, setAll] = useState(false);
  const shown = all ? files : files.slice(0, FIRST_FILES);
  return (
    <>
      {shown.map(({ path, change, added, removed }) => {
        const Icon = ICONS[change];
        return (
          <button
            key={path}
            type="button"
            className={styles.file}
            onClick={() => openPanel.set({ name: "changes", compare: "branch", path })}
          >
            <Icon role="img" aria-label={t.changes[change]} />
            <code>{path}</code>
            {added === null || removed === null ? (
              t.binary
            ) : (
              <LineCounts files={[{ added, removed }]} />
            )}
          </button>
        );
      })}
      {shown.length < files.length && (
        <Button variant="ghost" size="small" onClick={() => setAll(true)}>
          {t.more(files.length - shown.length)}
        </Button>
      )}
    </>
  );
}
