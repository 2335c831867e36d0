import { useState } from "react";
import type { RuleInfo } from "../../api/types";
import { optionsOf, Select, TextField, VERBATIM } from "../../components/Field";
import { FormDialog } from "../../components/Form";
import { call } from "../../state";
import { useStrings } from "./strings";

type Rule = Pick<RuleInfo, "effect" | "rule" | "folder">;

/** The new rule goes in first, so that a refusal leaves the old one in force. */
async function save(wanted: Rule, original: Rule | null): Promise<void> {
  if (!original) {
    await call("rule.add", wanted);
  } else if (original.effect === wanted.effect && original.folder === wanted.folder) {
    await call("rule.add", { ...wanted, replaces: original.rule });
  } else {
    await call("rule.add", wanted);
    const { effect, rule, folder } = original;
    await call("rule.remove", { effect, rule, folder });
  }
}

export function RuleDialog({ original, onClose }: { original: Rule | null; onClose(): void }) {
  const t = useStrings().rules;
  const [rule, setRule] = useState(original?.rule ?? "");
  const [effect, setEffect] = useState(original?.effect ?? "allow");
  const [typedFolder, setTypedFolder] = useState(original?.folder ?? "");

  async function submit() {
    // The real path, so that another spelling of the same folder does not count as a move.
    const path = typedFolder.trim();
    const folder = path ? (await call("folder.get", { path })).path : null;
    await save({ effect, rule, folder }, original);
    onClose();
  }

  return (
    <FormDialog
      title={original ? t.edit : t.add}
      submitLabel={t.save}
      onSubmit={submit}
      onClose={onClose}
    >
      <TextField
        label={t.rule}
        hint={t.ruleHint}
        required
        {...VERBATIM}
        value={rule}
        onChange={(event) => setRule(event.target.value)}
      />
      <Select label={t.effect} value={effect} options={optionsOf(t.effects)} onChange={setEffect} />
      <TextField
        label={t.folder}
        hint={t.folderHint}
        {...VERBATIM}
        value={typedFolder}
        onChange={(event) => setTypedFolder(event.target.value)}
      />
    </FormDialog>
  );
}
