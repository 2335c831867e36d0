import { Check, FileMinus, FilePen, FilePlus } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { VList, type VListHandle } from "virtua";
import type { ReviewFile } from "../../../api/types";
import { TextField, VERBATIM } from "../../../components/Field";
import { LineCounts } from "../../../components/LineCounts";
import { FileName } from "./FileCard";
import styles from "./review.module.css";
import { useStrings } from "./strings";

const ICONS = { added: <FilePlus />, modified: <FilePen />, deleted: <FileMinus /> };

interface FileListProps {
  files: readonly ReviewFile[];
  /** The path of the file at the top of the diffs. */
  current: string | undefined;
  isViewed(file: ReviewFile): boolean;
  onChoose(path: string): void;
}

export function FileList({ files, current, isViewed, onChoose }: FileListProps) {
  const t = useStrings();
  const list = useRef<VListHandle>(null);
  const [filter, setFilter] = useState("");
  const found = files.filter(({ path }) => path.toLowerCase().includes(filter.toLowerCase()));
  const place = found.findIndex(({ path }) => path === current);
  useEffect(() => {
    if (place >= 0) list.current?.scrollToIndex(place, { align: "nearest" });
  }, [place]);
  return (
    <nav className={styles.list} aria-label={t.files}>
      <TextField
        {...VERBATIM}
        type="search"
        label={t.filter}
        hideLabel
        placeholder={t.filter}
        value={filter}
        onChange={({ target }) => setFilter(target.value)}
      />
      <VList ref={list} data={found}>
        {(file) => (
          <button
            key={file.path}
            type="button"
            className={styles.listed}
            aria-current={file.path === current}
            onClick={() => onChoose(file.path)}
          >
            {isViewed(file) ? <Check role="img" aria-label={t.viewed} /> : ICONS[file.status]}
            <FileName path={file.path} />
            <LineCounts files={[file]} />
          </button>
        )}
      </VList>
    </nav>
  );
}
