import * as Radix from "@radix-ui/react-dialog";
import { X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { IconButton } from "./Button";
import { classes } from "./classes";
import styles from "./Dialog.module.css";
import { useStrings } from "./strings";

interface ModalProps {
  title: string;
  onClose(): void;
  children: ReactNode;
}

/** Where the focus goes back to. A menu's item is gone by then, so its button stands in. */
function findOpener(): Element | null {
  const button = document.activeElement?.closest("[role=menu]")?.getAttribute("aria-labelledby");
  return button ? document.getElementById(button) : document.activeElement;
}

/** A press on a toast, such as on its Undo, must not close the dialog. */
function stayForToasts(event: Event): void {
  if (event.target instanceof Element && event.target.closest("[data-toast]")) {
    event.preventDefault();
  }
}

/** With the focus in its first field, a phone's keyboard would cover half of a full screen. */
function focusWhole(event: Event): void {
  event.preventDefault();
  if (event.target instanceof HTMLElement) event.target.focus();
}

function Modal({
  className,
  fills,
  onClose,
  children,
}: Omit<ModalProps, "title"> & { className?: string; fills?: boolean }) {
  const [opener] = useState(findOpener);
  return (
    <Radix.Root open onOpenChange={onClose}>
      <Radix.Portal>
        <Radix.Overlay className={styles.scrim} />
        <Radix.Content
          className={className}
          aria-describedby={undefined}
          onInteractOutside={stayForToasts}
          onOpenAutoFocus={fills ? focusWhole : undefined}
          onCloseAutoFocus={() => opener instanceof HTMLElement && opener.focus()}
        >
          {children}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}

interface DialogProps extends ModalProps {
  /** Buttons, the main one last. */
  actions?: ReactNode;
  wide?: boolean;
  /** It takes the whole screen, and its content does its own padding and scrolling. */
  fills?: boolean;
}

/** Open for as long as it is rendered. On a phone it is a sheet at the bottom. */
export function Dialog({ title, actions, wide, fills, onClose, children }: DialogProps) {
  const t = useStrings();
  return (
    <Modal
      className={classes(styles.dialog, wide && styles.wide, fills && styles.fills)}
      fills={fills}
      onClose={onClose}
    >
      <Radix.Title className={styles.title}>{title}</Radix.Title>
      <div className={styles.body}>{children}</div>
      {actions && <div className={styles.actions}>{actions}</div>}
      <IconButton className={styles.close} label={t.close} icon={<X />} onClick={onClose} />
    </Modal>
  );
}

/** A modal panel at the left edge, open for as long as it is rendered. */
export function Drawer({ title, onClose, children }: ModalProps) {
  return (
    <Modal className={styles.drawer} onClose={onClose}>
      <Radix.Title className="visually-hidden">{title}</Radix.Title>
      {children}
    </Modal>
  );
}
