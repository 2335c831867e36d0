import { ChevronDown, ChevronRight, Undo2 } from "lucide-react";
import { memo } from "react";
import type { ReviewFile } from "../../../api/types";
import { Badge } from "../../../components/Badge";
import { IconButton } from "../../../components/Button";
import { LineCounts } from "../../../components/LineCounts";
import { baseName, dirName } from "../../../components/paths";
import { useOnline } from "../../../state";
import { useReview } from "./context";
import { FileDiff } from "./FileDiff";
import styles from "./review.module.css";
import { useStrings } from "./strings";

const REVERTIBLE = new Set([null, "binary", "ignored"]);

interface FileCardProps {
  file: ReviewFile;
  isOpen: boolean;
  isViewed: boolean;
  onOpen(file: ReviewFile, isOpen: boolean): void;
  onViewed(file: ReviewFile, isViewed: boolean): void;
}

export const FileCard = memo(({ file, isOpen, isViewed, onOpen, onViewed }: FileCardProps) => {
  const t = useStrings();
  const online = useOnline();
  const { revert } = useReview();
  const { path, omitted } = file;
  const mark = omitted ? t.omitted[omitted].mark : file.generated && t.generated;
  return (
    <article className={styles.card} aria-label={path}>
      <header>
        <button type="button" aria-expanded={isOpen} onClick={() => onOpen(file, !isOpen)}>
          {isOpen ? <ChevronDown /> : <ChevronRight />}
          <span className={styles.heading}>
            <FileName path={path} />
            {file.status !== "modified" && <Badge>{t.status[file.status]}</Badge>}
            {file.movedFrom && <Badge>{t.renamed}</Badge>}
            {mark && <Badge>{mark}</Badge>}
            {file.shared && <Badge tone="attention">{t.sharedMark}</Badge>}
            <LineCounts files={[file]} />
          </span>
        </button>
        {REVERTIBLE.has(omitted) && (
          <IconButton
            size="small"
            label={t.revertFile}
            icon={<Undo2 />}
            disabled={!online}
            onClick={() => revert(file, file.version)}
          />
        )}
        <label>
          <input
            type="checkbox"
            checked={isViewed}
            onChange={({ target }) => onViewed(file, target.checked)}
          />
          {t.viewed}
        </label>
      </header>
      {isOpen && file.movedFrom && <p className={styles.note}>{t.movedFrom(file.movedFrom)}</p>}
      {isOpen && file.shared && <p className={styles.note}>{t.shared}</p>}
      {isOpen &&
        (omitted ? (
          <p className={styles.note}>{t.omitted[omitted].why}</p>
        ) : (
          <FileDiff file={file} />
        ))}
    </article>
  );
});

/** The name comes first, so that it is the folder which is cut short. */
export function FileName({ path }: { path: string }) {
  return (
    <span className={styles.name} title={path}>
      <strong>{baseName(path)}</strong> {dirName(path)}
    </span>
  );
}
