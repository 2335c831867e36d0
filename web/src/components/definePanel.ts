import type { LucideIcon } from "lucide-react";
import { type ComponentType, lazy } from "react";
import { defineStrings } from "../i18n";
import type { Session } from "../state/session";

export interface PanelProps {
  session: Session;
  /** The entry that the panel was opened for, if any. */
  entry?: number;
}

export interface Panel {
  Icon: LucideIcon;
  useTitle(): string;
  Body: ComponentType<PanelProps>;
}

/** A panel opens beside the conversation. Its body is loaded when it first does. */
export function definePanel(
  Icon: LucideIcon,
  english: string,
  chinese: string,
  load: () => Promise<{ default: ComponentType<PanelProps> }>,
): Panel {
  return { Icon, useTitle: defineStrings(english, chinese), Body: lazy(load) };
}
