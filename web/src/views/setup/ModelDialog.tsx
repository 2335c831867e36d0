import { CircleCheck } from "lucide-react";
import { useState } from "react";
import type { ModelInfo } from "../../api/types";
import { Dialog } from "../../components/Dialog";
import { Select } from "../../components/Field";
import { Form } from "../../components/Form";
import { Notice } from "../../components/Notice";
import { call } from "../../state";
import { useStrings } from "./strings";

interface ModelDialogProps {
  models: ModelInfo[];
  onChosen(): void;
  onClose(): void;
}

export function ModelDialog({ models, onChosen, onClose }: ModelDialogProps) {
  const t = useStrings();
  const ids = models.map(({ id }) => id);
  // Providers list embedding and speech models too, so the first of several is a poor guess.
  const [model, setModel] = useState((ids.length === 1 && ids[0]) || "");
  const options = ids.toSorted().map((id) => ({ value: id, label: id }));

  async function choose() {
    await call("settings.update", { model });
    onChosen();
  }

  return (
    <Dialog title={t.chooseModel} onClose={onClose}>
      {models.length === 0 ? (
        <Notice>{t.noModels}</Notice>
      ) : (
        <Form submitLabel={t.useModel} disabled={!model} onSubmit={choose}>
          <Notice tone="success" icon={<CircleCheck />}>
            {t.connected(models.length)}
          </Notice>
          <Select
            label={t.model}
            hint={t.modelHint}
            value={model}
            options={model ? options : [{ value: "", label: t.choose }, ...options]}
            onChange={setModel}
          />
        </Form>
      )}
    </Dialog>
  );
}
