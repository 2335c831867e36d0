import { useState } from "react";
import { hasCode } from "../../api/errors";
import { FormDialog } from "../../components/Form";
import { undoably } from "../../components/undo";
import { useStrings } from "./strings";

interface DiscardDialogProps {
  branch: string;
  unmerged: boolean;
  /** Gives the function that undoes it. */
  onDiscard(force: boolean): Promise<() => unknown>;
  onChanged?(): void;
  onClose(): void;
}

/** It forces only after it has warned of unmerged work. */
export function DiscardDialog(props: DiscardDialogProps) {
  const { branch, unmerged, onDiscard, onChanged, onClose } = props;
  const t = useStrings();
  const [warned, setWarned] = useState(unmerged);

  async function discard() {
    try {
      await undoably(t.discarded(branch), () => onDiscard(warned), onChanged);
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
