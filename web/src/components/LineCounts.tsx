import styles from "./LineCounts.module.css";

/** The lines added and removed in these files together. */
export function LineCounts({ files }: { files: readonly { added: number; removed: number }[] }) {
  const added = files.reduce((sum, file) => sum + file.added, 0);
  const removed = files.reduce((sum, file) => sum + file.removed, 0);
  if (added + removed === 0) return null;
  return (
    <span className={styles.counts}>
      <span className={styles.added}>+{added}</span>{" "}
      <span className={styles.removed}>−{removed}</span>
    </span>
  );
}
