import { Brain, Eye, Hand, ShieldCheck, ShieldOff } from "lucide-react";
import type { Effort, Mode } from "../../api/types";
import { classes } from "../../components/classes";
import { optionsOf } from "../../components/Field";
import { MenuChoices } from "../../components/Menu";
import { AgentPicker } from "./AgentPicker";
import { ModelPicker } from "./ModelPicker";
import { PickerMenu } from "./PickerMenu";
import styles from "./Pickers.module.css";
import { useStrings } from "./strings";

const MODE_ICONS = { plan: <Eye />, ask: <Hand />, auto: <ShieldCheck />, full: <ShieldOff /> };

export interface Choices {
  agent: string;
  /** Null while it follows the default. */
  model: string | null;
  effort: Effort;
  mode: Mode;
}

interface PickersProps {
  value: Choices;
  /** Gets only what changed. */
  onChange(change: { agent?: string; model?: string; effort?: Effort; mode?: Mode }): void;
  cwd: string;
  disabled?: boolean;
}

export function Pickers({ value, onChange, cwd, disabled }: PickersProps) {
  const t = useStrings();
  return (
    <>
      <AgentPicker
        value={value.agent}
        cwd={cwd}
        disabled={disabled}
        onChange={(agent) => onChange({ agent })}
      />
      <ModelPicker
        value={value.model}
        agent={value.agent}
        cwd={cwd}
        disabled={disabled}
        onChange={(model) => onChange({ model })}
      />
      <PickerMenu
        label={t.effort}
        chosen={t.efforts[value.effort]}
        caption={value.effort === "default" ? t.effort : undefined}
        icon={<Brain />}
        className={styles.effort}
        disabled={disabled}
      >
        <MenuChoices
          value={value.effort}
          options={optionsOf(t.efforts)}
          onChange={(effort) => onChange({ effort })}
        />
      </PickerMenu>
      <PickerMenu
        label={t.mode}
        chosen={t.modes[value.mode]}
        icon={MODE_ICONS[value.mode]}
        className={classes(styles.mode, value.mode === "full" && styles.unguarded)}
        disabled={disabled}
      >
        <MenuChoices
          value={value.mode}
          options={optionsOf(t.modes).map((mode) => ({ ...mode, hint: t.modeHints[mode.value] }))}
          onChange={(mode) => onChange({ mode })}
        />
      </PickerMenu>
    </>
  );
}
