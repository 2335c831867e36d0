import * as Radix from "@radix-ui/react-tooltip";
import type { ReactElement } from "react";
import styles from "./popup.module.css";

export const TooltipProvider = Radix.Provider;

/** Never the only place for a fact: a finger cannot hover. */
export function Tooltip({ text, children }: { text: string; children: ReactElement }) {
  return (
    <Radix.Root>
      <Radix.Trigger
        asChild
        // Opening when a dialog hands over the focus would swallow the next Escape.
        onFocus={(event) => event.currentTarget.closest("[role=dialog]") && event.preventDefault()}
      >
        {children}
      </Radix.Trigger>
      <Radix.Portal>
        <Radix.Content className={styles.tooltip} sideOffset={6} collisionPadding={8}>
          {text}
        </Radix.Content>
      </Radix.Portal>
    </Radix.Root>
  );
}
