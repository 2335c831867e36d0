import { type MouseEvent, useRef } from "react";
import { flushSync } from "react-dom";
import type { Approval, DecisionInit } from "../../api/types";
import { Button } from "../../components/Button";
import { classes } from "../../components/classes";
import { Diff } from "../../components/Diff";
import { TextArea } from "../../components/Field";
import { handleEditorKey } from "../../components/keys";
import { revealInvisible } from "../../components/revealInvisible";
import { useHostText } from "../../i18n/hostText";
import { useKept } from "../../state/kept";
import styles from "./AskCard.module.css";
import { useStrings } from "./strings";
import { ToolArguments } from "./ToolArguments";

interface ApprovalFormProps {
  askId: string;
  approval: Approval;
  /** The session's folder. */
  cwd: string | undefined;
  disabled: boolean;
  onAnswer(decision: DecisionInit): void;
}

interface Unfinished {
  step: "choose" | "always" | "deny";
  /** One to a line. */
  rules: string;
  reason: string;
}

export function ApprovalForm({ askId, approval, cwd, disabled, onAnswer }: ApprovalFormProps) {
  const t = useStrings();
  const translate = useHostText();
  const initial: Unfinished = { step: "choose", rules: approval.rules.join("\n"), reason: "" };
  const [form, setForm] = useKept(`ask.${askId}`, initial);
  const controls = useRef<HTMLDivElement>(null);
  const rules = form.rules.split("\n").filter((rule) => rule.trim());

  /** The focus follows by hand: `autoFocus` would also take it whenever the card is shown again. */
  function goTo(step: Unfinished["step"]) {
    flushSync(() => setForm({ ...form, step }));
    const target = step === "choose" ? `[name=${form.step}]` : "textarea";
    controls.current?.querySelector<HTMLElement>(target)?.focus();
  }

  // The second half of a double click would land on whichever card has moved into this place.
  const allow = ({ detail }: MouseEvent) => detail <= 1 && onAnswer({ decision: "allow" });

  return (
    <>
      <Target approval={approval} cwd={cwd} />
      <p className={styles.why}>{translate(approval.why)}</p>
      <div ref={controls} className={classes(styles.controls, isShort(approval) && styles.pinned)}>
        {form.step === "choose" && (
          <div className={styles.actions}>
            <Button variant="primary" disabled={disabled} onClick={allow}>
              {t.allow}
            </Button>
            {approval.rules.length > 0 && (
              <Button name="always" disabled={disabled} onClick={() => goTo("always")}>
                {t.always}
              </Button>
            )}
            <Button name="deny" disabled={disabled} onClick={() => goTo("deny")}>
              {t.deny}
            </Button>
          </div>
        )}
        {form.step === "always" && (
          <Confirmation
            label={t.rules}
            hint={t.rulesHint}
            isCode
            value={form.rules}
            action={t.saveAndAllow}
            variant="primary"
            disabled={disabled || rules.length === 0}
            onChange={(text) => setForm({ ...form, rules: text })}
            onConfirm={() => onAnswer({ decision: "always", rules })}
            onBack={() => goTo("choose")}
          />
        )}
        {form.step === "deny" && (
          <Confirmation
            label={t.reason}
            hint={t.reasonHint}
            value={form.reason}
            action={t.deny}
            variant="danger"
            disabled={disabled}
            onChange={(reason) => setForm({ ...form, reason })}
            onConfirm={() => onAnswer({ decision: "deny", reason: form.reason.trim() || null })}
            onBack={() => goTo("choose")}
          />
        )}
      </div>
    </>
  );
}

/** Whether the target is taken in at a glance, so that the buttons may stay in view below it. */
function isShort({ target }: Approval): boolean {
  // In a tool's arguments, which are JSON, a line break is written as `\n`.
  return target.length <= 200 && target.split(/\n|\\n/).length <= 3;
}

/** A command is never cut or folded: whoever reaches Allow has passed all of it. */
function Target({ approval, cwd }: { approval: Approval; cwd: string | undefined }) {
  const { tool, action, target, diff } = approval;
  if (action === "tool") return <ToolArguments tool={tool} json={target} />;
  const isInFolder = action !== "command" && cwd !== undefined && target.startsWith(`${cwd}/`);
  return (
    <>
      <pre className={styles.target}>
        {revealInvisible(isInFolder ? target.slice(cwd.length + 1) : target)}
      </pre>
      {diff && <Diff diff={diff} />}
    </>
  );
}

interface ConfirmationProps {
  label: string;
  hint: string;
  isCode?: boolean;
  value: string;
  action: string;
  variant: "primary" | "danger";
  disabled: boolean;
  onChange(value: string): void;
  onConfirm(): void;
  onBack(): void;
}

/** The second step of Always or Deny: a text to edit. Enter confirms, and Escape goes back. */
function Confirmation(props: ConfirmationProps) {
  const { label, hint, isCode, value, action, variant, disabled } = props;
  const t = useStrings();
  const keys = { confirm: () => disabled || props.onConfirm(), cancel: props.onBack };

  return (
    <>
      <TextArea
        className={isCode ? styles.code : undefined}
        label={label}
        hint={hint}
        rows={Math.max(2, value.split("\n").length)}
        spellCheck={!isCode}
        autoCapitalize={isCode ? "off" : undefined}
        value={value}
        onChange={(event) => props.onChange(event.target.value)}
        onKeyDown={(event) => handleEditorKey(event, keys)}
      />
      <div className={styles.actions}>
        <Button variant={variant} disabled={disabled} onClick={props.onConfirm}>
          {action}
        </Button>
        <Button variant="ghost" onClick={props.onBack}>
          {t.back}
        </Button>
      </div>
    </>
  );
}
