import { useState } from "react";
import { TextField, VERBATIM } from "../../components/Field";
import { FormDialog } from "../../components/Form";
import { call } from "../../state";
import { useStrings } from "./strings";

interface DialogProps {
  onSaved(): void;
  onClose(): void;
}

export function ChannelDialog({ onSaved, onClose }: DialogProps) {
  const t = useStrings();
  const [appriseUrl, setAppriseUrl] = useState("");
  const [name, setName] = useState("");
  const save = () => call("notification.add", { appriseUrl, name }).then(onSaved);
  return (
    <FormDialog title={t.add} submitLabel={t.save} onSubmit={save} onClose={onClose}>
      <TextField
        {...VERBATIM}
        required
        autoFocus
        label={t.url}
        hint={t.urlHint}
        value={appriseUrl}
        onChange={(event) => setAppriseUrl(event.target.value)}
      />
      <TextField
        label={t.name}
        maxLength={100}
        value={name}
        onChange={(event) => setName(event.target.value)}
      />
      <p>{t.privacy}</p>
    </FormDialog>
  );
}

export function LinkDialog({ saved, onSaved, onClose }: DialogProps & { saved: string | null }) {
  const t = useStrings();
  const [link, setLink] = useState(saved ?? new URL(".", document.baseURI).href);
  const save = () => call("notification.update", { link }).then(onSaved);
  return (
    <FormDialog title={t.link} submitLabel={t.save} onSubmit={save} onClose={onClose}>
      <TextField
        {...VERBATIM}
        autoFocus
        label={t.address}
        hint={t.addressHint}
        value={link}
        onChange={(event) => setLink(event.target.value)}
      />
    </FormDialog>
  );
}
