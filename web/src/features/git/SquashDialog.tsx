import { DraftDialog } from "./DraftDialog";
import { useStrings } from "./strings";

interface SquashDialogProps {
  sessionId: string;
  onSquash(message: string): Promise<unknown>;
  onClose(): void;
}

export default function SquashDialog({ sessionId, onSquash, onClose }: SquashDialogProps) {
  const t = useStrings();
  return (
    <DraftDialog
      title={t.squashTitle}
      label={t.message}
      submitLabel={t.squash}
      draft={{ sessionId, kind: "squash" }}
      onSubmit={onSquash}
      onClose={onClose}
    />
  );
}
