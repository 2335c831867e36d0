import { type MouseEvent, useRef } from "react";
import { flushSync } from "react-dom";
import type { Approval, DecisionInit, Mode } from "../../api/types";
import { Button } from "../../components/Button";
import { TextArea } from "../../components/Field";
import { handleEditorKey } from "../../components/keys";
import { Markdown } from "../../components/markdown/Markdown";
import { useKept } from "../../state/kept";
import { useChoiceStrings } from "../pickers";
import styles from "./AskCard.module.css";
import { usePlanStrings } from "./planStrings";

interface PlanFormProps {
  askId: string;
  approval: Approval;
  disabled: boolean;
  onAnswer(decision: DecisionInit): void;
}

const MOST_ROWS = 20;

/** An edit and a comment go with either answer. */
export function PlanForm({ askId, approval, disabled, onAnswer }: PlanFormProps) {
  const t = usePlanStrings();
  const names = useChoiceStrings();
  const initial = { plan: approval.target, comment: "", isEditing: false };
  const [form, setForm] = useKept(`ask.${askId}`, initial);
  const text = useRef<HTMLDivElement>(null);
  const amendments = {
    plan: form.plan === approval.target ? null : form.plan,
    reason: form.comment.trim() || null,
  };
  const cannotAnswer = disabled || !form.plan.trim();
  const usual = approval.modes.includes("auto") ? "auto" : "ask";
  const modes = [usual, ...approval.modes.filter((mode) => mode !== usual)] satisfies Mode[];

  function setEditing(isEditing: boolean) {
    flushSync(() => setForm({ ...form, isEditing }));
    text.current?.querySelector("textarea")?.focus();
  }

  // The second half of a double click would land on whichever card has moved into this place.
  const approve = (mode: Mode, { detail }: MouseEvent) =>
    detail <= 1 && onAnswer({ decision: "allow", mode, ...amendments });
  const sendBack = () => onAnswer({ decision: "deny", ...amendments });
  const commentKeys = {
    confirm: () => !cannotAnswer && amendments.reason && sendBack(),
    cancel: () => setForm({ ...form, comment: "" }),
  };

  return (
    <>
      <div ref={text}>
        {form.isEditing ? (
          <TextArea
            className={styles.code}
            label={t.plan}
            rows={Math.min(MOST_ROWS, form.plan.split("\n").length + 3)}
            value={form.plan}
            onChange={(event) => setForm({ ...form, plan: event.target.value })}
          />
        ) : (
          <Markdown text={form.plan} />
        )}
      </div>
      <TextArea
        label={t.comment}
        rows={Math.max(2, form.comment.split("\n").length)}
        value={form.comment}
        onChange={(event) => setForm({ ...form, comment: event.target.value })}
        onKeyDown={(event) => handleEditorKey(event, commentKeys)}
      />
      <div className={styles.actions}>
        {modes.map((mode) => (
          <Button
            key={mode}
            variant={mode === usual ? "primary" : undefined}
            disabled={cannotAnswer}
            onClick={(event) => approve(mode, event)}
          >
            {t.approveInto(names.modes[mode])}
          </Button>
        ))}
        <Button disabled={cannotAnswer} onClick={sendBack}>
          {t.sendBack}
        </Button>
        <Button variant="ghost" disabled={disabled} onClick={() => setEditing(!form.isEditing)}>
          {form.isEditing ? t.preview : t.edit}
        </Button>
      </div>
    </>
  );
}
