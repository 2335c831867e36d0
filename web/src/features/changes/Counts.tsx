import type { ChangedFile } from "../../api/types";
import { LineCounts } from "../../components/LineCounts";

/** The lines added and removed in these files together. */
export function Counts({ files }: { files: readonly ChangedFile[] }) {
  const added = files.reduce((sum, file) => sum + file.added, 0);
  const removed = files.reduce((sum, file) => sum + file.removed, 0);
  if (added + removed === 0) return null;
  return <LineCounts added={added} removed={removed} />;
}
