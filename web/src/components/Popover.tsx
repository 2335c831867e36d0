import * as Radix from "@radix-ui/react-popover";
import type { ReactElement, ReactNode } from "react";
import { classes } from "./classes";
import styles from "./popup.module.css";

interface PopoverProps {
  trigger: ReactElement;
  label: string;
  align?: "start" | "end";
  open?: boolean;
  onOpenChange?(open: boolean): void;
  className?: string;
  children: ReactNode;
}

export function Popover({ trigger, label, align, className, children, ...state }: PopoverProps) {
  return (
    <Radix.Root {...state}>
      <Radix.Trigger asChild>{trigger}</Radix.Trigger>
      <Radix.Portal>
        <Radix.Content
          className={classes(styles.popup, styles.popover, className)}
          aria-label={label}
          align={align ?? "start"}
          sideOffset={6}
          collisionPadding={8}
        >
          {children}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}
