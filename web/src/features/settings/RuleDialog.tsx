import { useState } from "react";
import type { RuleInfo } from "../../api/types";
import { optionsOf, Select, TextField, VERBATIM } from "../../components/Field";
import { FormDialog } from "../../components/Form";
import { call } from "../../state";
import { useStrings } from "./strings";

type Rule = Pick<RuleInfo, "effect" | "rule" | "folder">;

export function RuleDialog({ original, onClose }: { original: Rule | null; onClose(): void }) {
  const t = useStrings().rules;
  const [rule, setRule] = useState(original?.rule ?? "");
  const [effect, setEffect] = useState(original?.effect ?? "allow");
  const [typedFolder, setTypedFolder] = useState(original?.folder ?? "");

  async function submit() {
    // The real path, so that another spelling of the same folder does not count as a move.
    const path = typedFolder.trim();
    const folder = path ? (await call("folder.get", { path })).path : null;
    const movedFrom = original && { effect: original.effect, folder: original.folder };
    await call("rule.add", { effect, rule, folder, replaces: original?.rule, movedFrom });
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
