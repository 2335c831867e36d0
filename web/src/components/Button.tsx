import type { ComponentProps, ReactNode } from "react";
import styles from "./Button.module.css";
import { classes } from "./classes";
import { Spinner } from "./Spinner";
import { Tooltip } from "./Tooltip";

interface Look {
  variant?: "primary" | "secondary" | "ghost" | "danger";
  size?: "normal" | "small";
}

interface ButtonProps extends ComponentProps<"button">, Look {
  icon?: ReactNode;
  /** Shows a spinner and takes no clicks. */
  busy?: boolean;
}

function classesOf({ variant = "secondary", size }: Look, extra?: string): string {
  return classes(styles.button, styles[variant], size === "small" && styles.small, extra);
}

export function Button({ variant, size, icon, busy, className, children, ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      {...rest}
      className={classesOf({ variant, size }, className)}
      disabled={rest.disabled || busy}
    >
      {busy ? <Spinner decorative /> : icon}
      {children}
    </button>
  );
}

export function LinkButton({ variant, size, className, ...rest }: ComponentProps<"a"> & Look) {
  return <a {...rest} className={classesOf({ variant, size }, className)} />;
}

interface IconButtonProps extends Omit<ButtonProps, "children"> {
  /** Its accessible name and its tooltip. */
  label: string;
  icon: ReactNode;
}

export function IconButton({ label, variant = "ghost", className, ...rest }: IconButtonProps) {
  return (
    <Tooltip text={label}>
      <Button
        aria-label={label}
        variant={variant}
        className={classes(styles.square, className)}
        {...rest}
      />
    </Tooltip>
  );
}
