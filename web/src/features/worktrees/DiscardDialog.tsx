import { useState } from "react";
import { hasCode } from "../../api/errors";
import { FormDialog } from "../../components/Form";
import { useStrings } from "./strings";

interface DiscardDialogProps {
  branch: string;
  unmerged: boolean;
  onDiscard(force: boolean): Promise<unknown>;
  onClose(): void;
}

/** It forces only after it has warned of unmerged work. */
export function DiscardDialog({ branch, unmerged, onDiscard, onClose }: DiscardDialogProps) {
  const t = useStrings();
  const [warned, setWarned] = useState(unmerged);

  async function discard() {
    try {
      await onDiscard(warned);
    } catch (error) {
      if (hasCode(error, "conflict")) setWarned(true);
      throw error;
    }
    onClose();
  }

  return (
    <FormDialog
      title={t.discardTitle}
      danger
      submitLabel={t.discard}
      onSubmit={discard}
      onClose={onClose}
    >
      <p>{warned ? t.discardUnmerged(branch) : t.discardClean(branch)}</p>
    </FormDialog>
  );
}
