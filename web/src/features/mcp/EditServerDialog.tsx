import { useState } from "react";
import { TextArea, TextField, VERBATIM } from "../../components/Field";
import { FormDialog } from "../../components/Form";
import { splitWords } from "../../components/words";
import { call } from "../../state";
import { isUrl, type Listed, splitPairs } from "./entries";
import { useStrings } from "./strings";

interface EditServerDialogProps {
  listed: Listed;
  project: string | null;
  onEdited(): void;
  onClose(): void;
}

/** Sends only what was changed, since the browser is never given an entry's secrets. */
export function EditServerDialog({ listed, project, onEdited, onClose }: EditServerDialogProps) {
  const t = useStrings();
  const saved = listed.target ?? "";
  const [name, setName] = useState(listed.server);
  const [target, setTarget] = useState(saved);
  const [extras, setExtras] = useState("");
  const remote = isUrl(target || saved);
  const extrasText = remote ? t.headers : t.variables;

  function targetChanges() {
    if (!target.trim() || target === saved) return {};
    const type = saved && isUrl(saved) === remote ? undefined : null;
    if (remote) return { type, url: target.trim(), command: null, args: null };
    const words = splitWords(target);
    if (!words) throw new Error(t.openQuote);
    return { type, command: words[0], args: words.slice(1), url: null };
  }

  function extrasChanges() {
    if (!extras.trim()) return {};
    const pairs = splitPairs(extras, remote ? ":" : "=");
    if (!pairs) throw new Error(extrasText.malformed);
    const values = Object.entries(pairs).map(([key, value]) => [key, value || null]);
    return { [remote ? "headers" : "env"]: Object.fromEntries(values) };
  }

  async function save() {
    const changes = { ...targetChanges(), ...extrasChanges() };
    await call("mcp.edit", { server: listed.server, newName: name.trim(), changes, project });
    onEdited();
  }

  return (
    <FormDialog
      title={t.editNamed(listed.server)}
      submitLabel={t.saveChanges}
      onSubmit={save}
      onClose={onClose}
    >
      <TextField
        label={t.name}
        required
        {...VERBATIM}
        value={name}
        onChange={(event) => setName(event.target.value)}
      />
      <TextField
        label={t.target}
        hint={saved ? t.targetHint : t.keptTarget}
        {...VERBATIM}
        value={target}
        onChange={(event) => setTarget(event.target.value)}
      />
      <TextArea
        label={extrasText.label}
        hint={`${extrasText.hint} ${t.keptExtras}`}
        rows={2}
        {...VERBATIM}
        value={extras}
        onChange={(event) => setExtras(event.target.value)}
      />
    </FormDialog>
  );
}
