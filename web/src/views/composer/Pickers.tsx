import { Brain, Eye, Hand, ShieldCheck, ShieldOff } from "lucide-react";
import type { Effort, Mode, Models } from "../../api/types";
import { Button } from "../../components/Button";
import { classes } from "../../components/classes";
import { Menu, MenuChoices } from "../../components/Menu";
import { ModelPicker } from "./ModelPicker";
import styles from "./Pickers.module.css";
import { useStrings } from "./strings";

const EFFORTS: readonly Effort[] = ["default", "off", "low", "medium", "high", "max"];
const MODES: readonly Mode[] = ["plan", "ask", "auto", "full"];
const MODE_ICONS = { plan: <Eye />, ask: <Hand />, auto: <ShieldCheck />, full: <ShieldOff /> };

/** A `Summary` and the host's `Defaults` both fit. */
export interface Choices {
  /** Null while it follows the default. */
  model: string | null;
  effort: Effort;
  mode: Mode;
}

interface PickersProps {
  value: Choices;
  /** Gets only what changed. */
  onChange(change: { model?: string; effort?: Effort; mode?: Mode }): void;
  /** Called each time that the model picker opens. */
  listModels(): Promise<Models>;
  disabled?: boolean;
}

export function Pickers({ value, onChange, listModels, disabled }: PickersProps) {
  const t = useStrings();
  return (
    <>
      <ModelPicker
        value={value.model}
        listModels={listModels}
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
