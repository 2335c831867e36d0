import { CircleCheck } from "lucide-react";
import { useState } from "react";
import { Dialog } from "../../components/Dialog";
import { Select, TextField, VERBATIM } from "../../components/Field";
import { Form } from "../../components/Form";
import { Notice } from "../../components/Notice";
import { call } from "../../state";
import type { Connection } from "../providers";
import { useStrings } from "./strings";

/** No model can have this id, since it lacks a provider. */
const ANOTHER = "another";

interface ModelDialogProps {
  connection: Connection;
  onChosen(): void;
  onClose(): void;
}

export function ModelDialog({ connection, onChosen, onClose }: ModelDialogProps) {
  const t = useStrings();
  const { name, models } = connection;
  const ids = models.map(({ id }) => id);
  // Providers list embedding and speech models too, so the first of several is a poor guess.
  const [model, setModel] = useState((ids.length === 1 && ids[0]) || "");
  const [typed, setTyped] = useState("");
  // Some providers list nothing, and Azure's list lacks the names of deployments.
  const isTyped = ids.length === 0 || model === ANOTHER;
  const options = [
    ...(model ? [] : [{ value: "", label: t.choose }]),
    ...ids.toSorted().map((id) => ({ value: id, label: id })),
    { value: ANOTHER, label: t.another },
  ];

  async function choose() {
    await call("settings.update", { model: isTyped ? `${name}/${typed.trim()}` : model });
    onChosen();
  }

  return (
    <Dialog title={t.chooseModel} onClose={onClose}>
      <Form submitLabel={t.useModel} disabled={isTyped ? !typed.trim() : !model} onSubmit={choose}>
        {ids.length === 0 ? (
          <Notice>{t.noModels}</Notice>
        ) : (
          <>
            <Notice tone="success" icon={<CircleCheck />}>
              {t.connected(ids.length)}
            </Notice>
            <Select
              label={t.model}
              hint={t.modelHint}
              value={model}
              options={options}
              onChange={setModel}
            />
          </>
        )}
        {isTyped && (
          <TextField
            label={t.modelName}
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
            {...VERBATIM}
          />
        )}
      </Form>
    </Dialog>
  );
}
