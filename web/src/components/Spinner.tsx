import styles from "./Spinner.module.css";
import { useStrings } from "./strings";

/** `decorative` hides it from screen readers, for when text beside it says the same. */
export function Spinner({ label, decorative }: { label?: string; decorative?: boolean }) {
  const t = useStrings();
  if (decorative) return <span className={styles.spinner} aria-hidden />;
  return <span className={styles.spinner} role="img" aria-label={label ?? t.loading} />;
}

/** Fills a page or panel. It appears only if the wait is long enough to notice. */
export function Loading() {
  return (
    <div className={styles.loading}>
      <Spinner />
    </div>
  );
}
