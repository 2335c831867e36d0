import type { ReactNode } from "react";
import { Button } from "../../components/Button";
import { Menu } from "../../components/Menu";

interface PickerMenuProps {
  /** What is picked, and the name of the present choice. Together they are the button's name. */
  label: string;
  chosen: string;
  icon: ReactNode;
  /** On the button, in place of `chosen`. */
  caption?: string;
  className?: string;
  disabled?: boolean;
  /** The menu's items. */
  children: ReactNode;
}

export function PickerMenu({ label, chosen, caption, children, ...look }: PickerMenuProps) {
  const trigger = (
    <Button variant="ghost" size="small" aria-label={`${label}: ${chosen}`} {...look}>
      <span>{caption ?? chosen}</span>
    </Button>
  );
  return (
    <Menu align="start" trigger={trigger}>
      {children}
    </Menu>
  );
}
