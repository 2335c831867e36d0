import type { LucideIcon } from "lucide-react";
import { type ComponentType, lazy } from "react";
import { defineStrings } from "../i18n";
import type { PanelTarget } from "../state/panel";
import type { Session } from "../state/session";

export interface PanelProps extends PanelTarget {
  session: Session;
}

export interface Panel {
  Icon: LucideIcon;
  useTitle(): string;
  Body: ComponentType<PanelProps>;
  /** It is wide and resizable, fills a phone's screen, and does its own padding and scrolling. */
  fills?: boolean;
}

/** A panel opens beside the conversation. Its body is loaded when it first does. */
export function definePanel(
  Icon: LucideIcon,
  english: string,
  chinese: string,
  load: () => Promise<{ default: ComponentType<PanelProps> }>,
  options: Pick<Panel, "fills"> = {},
): Panel {
  return { Icon, useTitle: defineStrings(english, chinese), Body: lazy(load), ...options };
}
