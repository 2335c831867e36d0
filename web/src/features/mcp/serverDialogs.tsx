import { useState } from "react";
import { Select, TextArea, TextField, VERBATIM } from "../../components/Field";
import { FormDialog } from "../../components/Form";
import { baseName } from "../../components/paths";
import { splitWords } from "../../components/words";
import { call } from "../../state";
import { isUrl, type Listed, splitPairs } from "./entries";
import { useStrings } from "./strings";

/** The fields that both dialogs have. The functions that read them throw if they are malformed. */
function useServerFields(saved?: Listed) {
  const t = useStrings();
  const [name, setName] = useState(saved?.server ?? "");
  const [target, setTarget] = useState(saved?.target ?? "");
  const [extras, setExtras] = useState("");
  const remote = isUrl(target || saved?.target || "");
  const extrasText = remote ? t.headers : t.variables;

  function readTarget() {
    if (remote) return { url: target.trim() };
    const words = splitWords(target);
    if (!words) throw new Error(t.openQuote);
    return { command: words[0], args: words.slice(1) };
  }

  /** The headers of a URL, or the variables of a command. An empty value becomes `blank`. */
  function readExtras(blank: "" | null) {
    if (!extras.trim()) return {};
    const pairs = splitPairs(extras, remote ? ":" : "=");
    if (!pairs) throw new Error(extrasText.malformed);
    const values = Object.entries(pairs).map(([key, value]) => [key, value || blank]);
    return { [remote ? "headers" : "env"]: Object.fromEntries(values) };
  }

  const fields = (
    <>
      <TextField
        label={t.name}
        required
        {...VERBATIM}
        value={name}
        onChange={(event) => setName(event.target.value)}
      />
      <TextField
        label={t.target}
        hint={saved && !saved.target ? t.keptTarget : t.targetHint}
        required={!saved}
        {...VERBATIM}
        value={target}
        onChange={(event) => setTarget(event.target.value)}
      />
      <TextArea
        label={extrasText.label}
        hint={saved ? `${extrasText.hint} ${t.keptExtras}` : extrasText.hint}
        rows={2}
        {...VERBATIM}
        value={extras}
        onChange={(event) => setExtras(event.target.value)}
      />
    </>
  );
  return { name: name.trim(), target, remote, readTarget, readExtras, fields };
}

interface AddServerDialogProps {
  /** The project that it can be saved in. */
  folder: string;
  onAdded(): void;
  onClose(): void;
}

export function AddServerDialog({ folder, onAdded, onClose }: AddServerDialogProps) {
  const t = useStrings();
  const { name, readTarget, readExtras, fields } = useServerFields();
  const [scope, setScope] = useState<"home" | "project">("home");

  async function add() {
    const project = scope === "project" ? folder : null;
    const config = { ...readTarget(), ...readExtras("") };
    await call("mcp.add", { server: name, config, project });
    onAdded();
  }

  return (
    <FormDialog title={t.add} submitLabel={t.save} onSubmit={add} onClose={onClose}>
      {fields}
      <Select
        label={t.scope}
        hint={scope === "project" && t.projectHint}
        value={scope}
        options={[
          { value: "home", label: t.everyFolder },
          { value: "project", label: t.onlyIn(baseName(folder)) },
        ]}
        onChange={setScope}
      />
    </FormDialog>
  );
}

interface EditServerDialogProps {
  listed: Listed;
  project: string | null;
  onEdited(): void;
  onClose(): void;
}

/** Sends only what was changed, since the browser is never given an entry's secrets. */
export function EditServerDialog({ listed, project, onEdited, onClose }: EditServerDialogProps) {
  const t = useStrings();
  const { name, target, remote, readTarget, readExtras, fields } = useServerFields(listed);

  /** Null removes a field from the entry, such as the command of a server that now has a URL. */
  function targetChanges() {
    const saved = listed.target ?? "";
    if (!target.trim() || target === saved) return {};
    const type = saved && isUrl(saved) === remote ? undefined : null;
    return { type, url: null, command: null, args: null, ...readTarget() };
  }

  async function save() {
    const changes = { ...targetChanges(), ...readExtras(null) };
    await call("mcp.edit", { server: listed.server, newName: name, changes, project });
    onEdited();
  }

  return (
    <FormDialog
      title={t.editNamed(listed.server)}
      submitLabel={t.saveChanges}
      onSubmit={save}
      onClose={onClose}
    >
      {fields}
    </FormDialog>
  );
}
