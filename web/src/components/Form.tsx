import type { ReactNode } from "react";
import { Button } from "./Button";
import { Dialog } from "./Dialog";
import styles from "./Form.module.css";
import { Notice } from "./Notice";
import { useStrings } from "./strings";
import { useSubmit } from "./useSubmit";

interface FormProps {
  submitLabel: string;
  danger?: boolean;
  disabled?: boolean;
  /** If it rejects, the form says why. */
  onSubmit(): Promise<unknown>;
  onCancel?(): void;
  children: ReactNode;
}

/** Fields in a column, above their buttons. */
export function Form({ submitLabel, danger, disabled, onSubmit, onCancel, children }: FormProps) {
  const t = useStrings();
  const { busy, error, submit } = useSubmit(onSubmit);
  return (
    <form className={styles.form} onSubmit={submit}>
      {children}
      {error && <Notice tone="danger">{error}</Notice>}
      <div className={styles.actions}>
        {onCancel && <Button onClick={onCancel}>{t.cancel}</Button>}
        <Button
          type="submit"
          variant={danger ? "danger" : "primary"}
          busy={busy}
          disabled={disabled}
        >
          {submitLabel}
        </Button>
      </div>
    </form>
  );
}

interface FormDialogProps extends Omit<FormProps, "onCancel"> {
  title: string;
  /** For Cancel too. After a submission, closing is up to `onSubmit`. */
  onClose(): void;
}

export function FormDialog({ title, onClose, ...form }: FormDialogProps) {
  return (
    <Dialog title={title} onClose={onClose}>
      <Form {...form} onCancel={onClose} />
    </Dialog>
  );
}
