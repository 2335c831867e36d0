import { Button } from "../../components/Button";
import { Notice } from "../../components/Notice";
import { useStore } from "../../state";
import { batch, stop } from "./batch";
import styles from "./Progress.module.css";
import { useStrings } from "./strings";

/** How far the imports have got, and afterwards how they went. */
export function Progress() {
  const t = useStrings();
  const { phase, total, reports, errors } = useStore(batch);
  if (total === 0) return null;

  if (phase !== "idle") {
    const done = reports.size + errors.size;
    const stopButton = (
      <Button size="small" busy={phase === "stopping"} onClick={stop}>
        {t.stop}
      </Button>
    );
    return (
      <Notice action={stopButton}>
        {t.progress(done, total)}
        <progress className={styles.bar} aria-label={t.title} value={done} max={total} />
      </Notice>
    );
  }

  const all = [...reports.values()];
  const count = (wanted: string) => all.filter(({ outcome }) => outcome === wanted).length;
  const skipped = all.reduce((sum, { skippedLines }) => sum + skippedLines, 0);
  const sentences = [
    t.finished(count("created"), count("updated")),
    skipped > 0 && t.skipped(skipped),
    errors.size > 0 && t.failed(errors.size),
  ];
  return (
    <Notice tone={errors.size > 0 ? "danger" : "success"}>
      {sentences.filter(Boolean).join(" ")}
    </Notice>
  );
}
