import type { MouseEvent } from "react";
import type { Approval, DecisionInit } from "../../api/types";
import { Button } from "../../components/Button";
import { Diff } from "../../components/Diff";
import { diffLines } from "../../components/diffLines";
import { revealInvisible } from "../../components/revealInvisible";
import styles from "./AskCard.module.css";
import { useStrings } from "./strings";

interface AcceptanceFormProps {
  approval: Approval;
  disabled: boolean;
  onAnswer(decision: DecisionInit): void;
}

/** A command's changes to the files of a project that run code or widen permissions. */
export function AcceptanceForm({ approval, disabled, onAnswer }: AcceptanceFormProps) {
  const t = useStrings();
  const files = filesOf(approval.diff ?? "");
  const hasExtension = files.some(({ name }) => name.startsWith(".covey/extensions/"));

  // The second half of a double click would land on whichever card has moved into this place.
  const answer =
    (decision: "allow" | "deny") =>
    ({ detail }: MouseEvent) =>
      detail <= 1 && onAnswer({ decision });

  return (
    <>
      <pre className={styles.target}>{revealInvisible(approval.target)}</pre>
      {files.map(({ name, diff, notes }) => (
        <div key={name} className={styles.controls}>
          <code>{revealInvisible(name)}</code>
          {diff.includes("\n@@ ") && <Diff diff={diff} />}
          {notes.map((note) => (
            <strong key={note}>{revealInvisible(note)}</strong>
          ))}
        </div>
      ))}
      <p className={styles.why}>
        {t.whyAccept} {hasExtension && t.needsReload}
      </p>
      <div className={styles.actions}>
        <Button variant="primary" disabled={disabled} onClick={answer("allow")}>
          {t.accept}
        </Button>
        <Button disabled={disabled} onClick={answer("deny")}>
          {t.decline}
        </Button>
      </div>
      <p className={styles.why}>{t.declineHint}</p>
    </>
  );
}

interface ChangedFile {
  name: string;
  diff: string;
  /** What no line shows, such as a link or a rule that accepting lifts. */
  notes: string[];
}

function filesOf(diff: string): ChangedFile[] {
  const raw = diff.split(/\r?\n/);
  const files: ChangedFile[] = [];
  for (const { index, kind, text } of diffLines(diff)) {
    const isHeading = kind === "heading";
    if (isHeading && text.startsWith("--- ")) files.push({ name: "", diff: "", notes: [] });
    const file = files.at(-1);
    if (!file) continue;
    if (isHeading && text.startsWith("+++ ")) file.name = text.slice(4);
    if (isHeading && /^\\ (?!No newline)/.test(text)) file.notes.push(text.slice(2));
    else file.diff += `${raw[index]}\n`;
  }
  return files;
}
