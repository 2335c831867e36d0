import * as Radix from "@radix-ui/react-dropdown-menu";
import { Check } from "lucide-react";
import type { ReactElement, ReactNode } from "react";
import { classes } from "./classes";
import styles from "./popup.module.css";

interface MenuProps {
  /** A `Button` or an `IconButton`. */
  trigger: ReactElement;
  align?: "start" | "end";
  children: ReactNode;
}

export function Menu({ trigger, align = "end", children }: MenuProps) {
  return (
    <Radix.Root modal={false}>
      <Radix.Trigger asChild>{trigger}</Radix.Trigger>
      <Radix.Portal>
        <Radix.Content className={styles.popup} align={align} sideOffset={4} collisionPadding={8}>
          {children}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}

interface MenuItemProps {
  icon?: ReactNode;
  danger?: boolean;
  disabled?: boolean;
  onSelect(): void;
  children: ReactNode;
}

export function MenuItem({ icon, danger, children, ...rest }: MenuItemProps) {
  return (
    <Radix.Item className={classes(styles.item, danger && styles.danger)} {...rest}>
      {icon}
      {children}
    </Radix.Item>
  );
}

interface MenuChoicesProps<Value> {
  value: Value;
  options: readonly { value: Value; label: string; hint?: string }[];
  onChange(value: Value): void;
}

export function MenuChoices<Value extends string>(props: MenuChoicesProps<Value>) {
  return (
    <Radix.RadioGroup value={props.value} onValueChange={(value) => props.onChange(value as Value)}>
      {props.options.map(({ value, label, hint }) => (
        <Radix.RadioItem key={value} value={value} className={styles.item}>
          <span className={styles.choice}>
            {label}
            {hint && <small>{hint}</small>}
          </span>
          <Radix.ItemIndicator asChild>
            <Check />
          </Radix.ItemIndicator>
        </Radix.RadioItem>
      ))}
    </Radix.RadioGroup>
  );
}

export function MenuSeparator() {
  return <Radix.Separator className={styles.separator} />;
}
