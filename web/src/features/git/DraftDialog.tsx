import { Sparkles } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { ApiError } from "../../api/errors";
import type { Methods } from "../../api/types";
import { Button } from "../../components/Button";
import { Checkbox, TextArea } from "../../components/Field";
import { FormDialog } from "../../components/Form";
import { Notice } from "../../components/Notice";
import { useAction } from "../../components/useAction";
import { call } from "../../state";
import { keptValue, useKept } from "../../state/kept";
import styles from "./git.module.css";
import { gitChanged } from "./status";
import { useStrings } from "./strings";

interface DraftDialogProps {
  title: string;
  label: string;
  hint?: string;
  submitLabel: string;
  draft: Methods["git.draft"]["payload"];
  onSubmit(text: string, skipHooks: boolean): Promise<unknown>;
  onClose(): void;
  children?: ReactNode;
}

export function isHookRefusal(error: unknown): boolean {
  return error instanceof ApiError && error.details.kind === "hook";
}

/** A text that the model drafts and the person edits. It is kept until it has been used. */
export function DraftDialog({ draft, label, hint, onSubmit, children, ...form }: DraftDialogProps) {
  const t = useStrings();
  const key = `git-${draft.kind}-${draft.sessionId}`;
  const [text, setText] = useKept(key, "");
  const [problem, setProblem] = useState("");
  /** Null until a hook has refused. */
  const [skipHooks, setSkipHooks] = useState<boolean | null>(null);
  const drafting = useAction();

  function write() {
    const before = keptValue<string>(key);
    void drafting.run(async () => {
      const drafted = await call("git.draft", draft);
      setProblem(drafted.problem);
      // What the person has typed meanwhile wins.
      if (keptValue(key) === before) setText(drafted.text);
    });
  }

  // The model drafts a text when the dialog opens empty, and after that only on request.
  useEffect(() => {
    if (!text) write();
  }, []);

  async function submit() {
    try {
      await onSubmit(text.trim(), skipHooks ?? false);
    } catch (error) {
      if (isHookRefusal(error)) setSkipHooks(false);
      throw error;
    } finally {
      gitChanged();
    }
    setText(null);
    form.onClose();
  }

  return (
    <FormDialog {...form} disabled={!text.trim()} onSubmit={submit}>
      <div className={styles.draft}>
        <TextArea
          label={label}
          hint={hint}
          rows={7}
          placeholder={drafting.busy ? t.drafting : ""}
          value={text}
          onChange={({ target }) => setText(target.value)}
        />
        <Button
          size="small"
          variant="ghost"
          icon={<Sparkles />}
          busy={drafting.busy}
          onClick={write}
        >
          {t.draftAgain}
        </Button>
      </div>
      {problem && <Notice tone="attention">{`${t.notDrafted} ${problem}`}</Notice>}
      {children}
      {skipHooks !== null && (
        <Checkbox label={t.skipHooks} checked={skipHooks} onChange={setSkipHooks} />
      )}
    </FormDialog>
  );
}
