export { appearanceSection } from "./AppearanceSection";
export { backupSection } from "./BackupSection";
export { defaultsSection } from "./DefaultsSection";
export { rulesSection } from "./RulesSection";
export { sandboxSection } from "./SandboxSection";
export { signInsSection } from "./SignInsSection";
