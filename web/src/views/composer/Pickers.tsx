import { Brain, Eye, Hand, ShieldCheck, ShieldOff } from "lucide-react";
import type { Effort, Mode } from "../../api/types";
import { Button } from "../../components/Button";
import { classes } from "../../components/classes";
import { Menu, MenuChoices } from "../../components/Menu";
import { NATIVE_AGENT } from "../integrations/agents/names";
import { AgentPicker } from "./AgentPicker";
import { ModelPicker } from "./ModelPicker";
import { listModelsOf } from "./models";
import styles from "./Pickers.module.css";
import { useStrings } from "./strings";

const EFFORTS: readonly Effort[] = ["default", "off", "low", "medium", "high", "max"];
const MODES: readonly Mode[] = ["plan", "ask", "auto", "full"];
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
        listModels={() => listModelsOf(value.agent, cwd)}
        ofAgent={value.agent !== NATIVE_AGENT}
        disabled={disabled}
        onChange={(model) => onChange({ model })}
      />
      <Menu
        align="start"
        trigger={
          <Button
            variant="ghost"
            size="small"
            icon={<Brain />}
            aria-label={`${t.effort}: ${t.efforts[value.effort]}`}
            disabled={disabled}
          >
            <span className={styles.wideOnly}>
              {value.effort === "default" ? t.effort : t.efforts[value.effort]}
            </span>
          </Button>
        }
      >
        <MenuChoices
          value={value.effort}
          options={EFFORTS.map((effort) => ({ value: effort, label: t.efforts[effort] }))}
          onChange={(effort) => onChange({ effort })}
        />
      </Menu>
      <Menu
        align="start"
        trigger={
          <Button
            variant="ghost"
            size="small"
            className={classes(styles.mode, value.mode === "full" && styles.unguarded)}
            icon={MODE_ICONS[value.mode]}
            aria-label={`${t.mode}: ${t.modes[value.mode]}`}
            disabled={disabled}
          >
            {t.modes[value.mode]}
          </Button>
        }
      >
        <MenuChoices
          value={value.mode}
          options={MODES.map((mode) => ({
            value: mode,
            label: t.modes[mode],
            hint: t.modeHints[mode],
          }))}
          onChange={(mode) => onChange({ mode })}
        />
      </Menu>
    </>
  );
}
