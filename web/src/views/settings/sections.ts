import type { ComponentType } from "react";
import { appearance } from "./AppearanceSection";
import { defaults } from "./DefaultsSection";
import { providers } from "./ProvidersSection";
import { rules } from "./RulesSection";
import { sandbox } from "./SandboxSection";

export interface Section {
  useTitle(): string;
  Body: ComponentType;
}

/** In the order of their tabs. The key is the last part of the section's address. */
export const SECTIONS: Record<string, Section> = {
  providers,
  defaults,
  rules,
  sandbox,
  appearance,
};
