import { useState } from "react";
import { Select, TextArea, TextField, VERBATIM } from "../../components/Field";
import { FormDialog } from "../../components/Form";
import { folderName } from "../../components/paths";
import { splitWords } from "../../components/words";
import { call } from "../../state";
import { isUrl, splitPairs } from "./entries";
import { useStrings } from "./strings";

interface AddServerDialogProps {
  /** The project that it can be saved in. */
  folder: string;
  onAdded(): void;
  onClose(): void;
}

export function AddServerDialog({ folder, onAdded, onClose }: AddServerDialogProps) {
  const t = useStrings();
  const [name, setName] = useState("");
  const [target, setTarget] = useState("");
  const [extras, setExtras] = useState("");
  const [scope, setScope] = useState<"home" | "project">("home");
  const remote = isUrl(target);
  const extrasText = remote ? t.headers : t.variables;

  function entry() {
    const pairs = splitPairs(extras, remote ? ":" : "=");
    if (!pairs) throw new Error(extrasText.malformed);
    const given = extras.trim() ? pairs : undefined;
    if (remote) return { url: target.trim(), headers: given };
    const words = splitWords(target);
    if (!words) throw new Error(t.openQuote);
    return { command: words[0], args: words.slice(1), env: given };
  }

  async function add() {
    const project = scope === "project" ? folder : null;
    await call("mcp.add", { server: name.trim(), config: entry(), project });
    onAdded();
  }

  return (
    <FormDialog title={t.add} submitLabel={t.save} onSubmit={add} onClose={onClose}>
      <TextField
        label={t.name}
        required
        {...VERBATIM}
        value={name}
        onChange={(event) => setName(event.target.value)}
      />
      <TextField
        label={t.target}
        hint={t.targetHint}
        required
        {...VERBATIM}
        value={target}
        onChange={(event) => setTarget(event.target.value)}
      />
      <TextArea
        label={extrasText.label}
        hint={extrasText.hint}
        rows={2}
        {...VERBATIM}
        value={extras}
        onChange={(event) => setExtras(event.target.value)}
      />
      <Select
        label={t.scope}
        hint={scope === "project" && t.projectHint}
        value={scope}
        options={[
          { value: "home", label: t.everyFolder },
          { value: "project", label: t.onlyIn(folderName(folder)) },
        ]}
        onChange={setScope}
      />
    </FormDialog>
  );
}
