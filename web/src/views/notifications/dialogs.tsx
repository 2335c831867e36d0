import { useState } from "react";
import { Dialog } from "../../components/Dialog";
import { TextField } from "../../components/Field";
import { Form } from "../../components/Form";
import { call } from "../../state";
import { useStrings } from "./strings";

const VERBATIM = { autoComplete: "off", autoCapitalize: "off", spellCheck: false } as const;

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
    <Dialog title={t.add} onClose={onClose}>
      <Form submitLabel={t.save} onSubmit={save} onCancel={onClose}>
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
      </Form>
    </Dialog>
  );
}

export function LinkDialog({ saved, onSaved, onClose }: DialogProps & { saved: string | null }) {
  const t = useStrings();
  const [link, setLink] = useState(saved ?? new URL(".", document.baseURI).href);
  const save = () => call("notification.update", { link }).then(onSaved);
  return (
    <Dialog title={t.link} onClose={onClose}>
      <Form submitLabel={t.save} onSubmit={save} onCancel={onClose}>
        <TextField
          {...VERBATIM}
          autoFocus
          label={t.address}
          hint={t.addressHint}
          value={link}
          onChange={(event) => setLink(event.target.value)}
        />
      </Form>
    </Dialog>
  );
}
