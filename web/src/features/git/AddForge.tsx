import { useState } from "react";
import { Button } from "../../components/Button";
import { optionsOf, Select, TextField, VERBATIM } from "../../components/Field";
import { FormDialog } from "../../components/Form";
import { Notice } from "../../components/Notice";
import { call } from "../../state";
import { useStrings } from "./strings";

interface AddForgeProps {
  /** As a remote names it. Without one, that of the address is taken. */
  host?: string;
  onAdded(): void;
}

export function UnknownForge({ host, onAdded }: Required<AddForgeProps>) {
  const t = useStrings();
  return <Notice action={<AddForge host={host} onAdded={onAdded} />}>{t.unknown(host)}</Notice>;
}

export function AddForge({ host, onAdded }: AddForgeProps) {
  const t = useStrings();
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button size="small" onClick={() => setOpen(true)}>
        {t.addForge}
      </Button>
      {open && (
        // React would pass its submission on to a form that this button stands in.
        <div onSubmit={(event) => event.stopPropagation()}>
          <AddForgeDialog host={host} onAdded={onAdded} onClose={() => setOpen(false)} />
        </div>
      )}
    </>
  );
}

function AddForgeDialog({ host, onAdded, onClose }: AddForgeProps & { onClose(): void }) {
  const t = useStrings();
  const [kind, setKind] = useState<keyof typeof t.kinds>("gitea");
  const [url, setUrl] = useState(host ? `https://${host}` : "");
  const [token, setToken] = useState("");

  async function add() {
    await call("forge.add", { url, kind, host, token: kind === "gitea" ? token : "" });
    onClose();
    onAdded();
  }

  return (
    <FormDialog title={t.addForge} submitLabel={t.add} onSubmit={add} onClose={onClose}>
      <Select label={t.kind} value={kind} options={optionsOf(t.kinds)} onChange={setKind} />
      <TextField
        {...VERBATIM}
        required
        label={t.address}
        hint={kind === "github" && t.ghHint}
        placeholder="https://git.example.com"
        value={url}
        onChange={({ target }) => setUrl(target.value)}
      />
      {kind === "gitea" && (
        <TextField
          {...VERBATIM}
          required
          type="password"
          label={t.token}
          hint={t.tokenHint}
          value={token}
          onChange={({ target }) => setToken(target.value)}
        />
      )}
    </FormDialog>
  );
}
