import { FileText } from "lucide-react";
import type { PanelProps } from "../../components/definePanel";
import { EmptyState } from "../../components/EmptyState";
import { useStore } from "../../state";
import { browsingOf } from "./browsing";
import { FileTree } from "./FileTree";
import { FileView } from "./FileView";
import styles from "./files.module.css";
import { QuickOpen } from "./QuickOpen";
import { useStrings } from "./strings";

/** The tree beside the viewer. Where there is no room for both, an open file covers the tree. */
export default function FilesPanel({ session }: PanelProps) {
  const t = useStrings();
  const shown = useStore(browsingOf(session.id), (browsing) => browsing.shown);
  return (
    <div className={styles.panel} data-has-file={shown !== null}>
      <div className={styles.side}>
        <QuickOpen sessionId={session.id}>
          <FileTree session={session} />
        </QuickOpen>
      </div>
      <div className={styles.viewer}>
        {shown ? (
          <FileView key={shown.path} session={session} place={shown} />
        ) : (
          <EmptyState icon={<FileText />} title={t.choose} />
        )}
      </div>
    </div>
  );
}
