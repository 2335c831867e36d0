import { ChevronDown } from "lucide-react";
import { useEffect, useEffectEvent, useMemo, useState } from "react";
import { messageOf } from "../../api/errors";
import { Button } from "../../components/Button";
import { TextField, VERBATIM } from "../../components/Field";
import { isComposing } from "../../components/keys";
import { OptionList } from "../../components/OptionList";
import { Popover } from "../../components/Popover";
import { Spinner } from "../../components/Spinner";
import { useOptionCursor } from "../../components/useOptionCursor";
import type { ModelChoice, ModelChoices } from "./models";
import styles from "./Pickers.module.css";
import { useStrings } from "./strings";

/** A provider may have hundreds; typing narrows them. */
const MOST_SHOWN = 100;
const TOKENS = new Intl.NumberFormat("en", { notation: "compact" });

interface ModelPickerProps {
  value: string | null;
  onChange(model: string): void;
  listModels(): Promise<ModelChoices>;
  /** They are another agent's own, and so are not named `provider/model`. */
  ofAgent?: boolean;
  disabled?: boolean;
}

export function ModelPicker({ value, onChange, listModels, ofAgent, disabled }: ModelPickerProps) {
  const t = useStrings();
  const [open, setOpen] = useState(false);
  return (
    <Popover
      label={t.model}
      className={styles.models}
      open={open}
      onOpenChange={setOpen}
      trigger={
        <Button
          variant="ghost"
          size="small"
          className={styles.model}
          aria-label={`${t.model}: ${value ?? t.defaultModel}`}
          disabled={disabled}
        >
          <span>{value?.split("/").at(-1) ?? t.defaultModel}</span>
          <ChevronDown />
        </Button>
      }
    >
      <ModelSearch
        value={value}
        listModels={listModels}
        ofAgent={ofAgent}
        onChange={(model) => {
          setOpen(false);
          onChange(model);
        }}
      />
    </Popover>
  );
}

function ModelSearch({ value, onChange, listModels, ofAgent }: ModelPickerProps) {
  const t = useStrings();
  const [query, setQuery] = useState("");
  const [listed, setListed] = useState<ModelChoices | null>(null);
  const load = useEffectEvent(() =>
    listModels().then(setListed, (error) =>
      setListed({ models: [], errors: { Covey: messageOf(error) } }),
    ),
  );
  useEffect(() => void load(), []);

  const options = useMemo(
    () =>
      matching(listed?.models ?? [], value, query.trim()).map((model) => ({
        label: model.id,
        detail: detailOf(model),
        checked: model.id === value,
      })),
    [listed, value, query],
  );
  const cursor = useOptionCursor(options.length, query);
  const findLabel = ofAgent ? t.findAgentModel : t.findModel;

  return (
    <>
      <TextField
        label={findLabel}
        hideLabel
        placeholder={findLabel}
        {...VERBATIM}
        value={query}
        {...cursor.fieldProps}
        onChange={(event) => setQuery(event.target.value)}
        onKeyDown={(event) => {
          if (isComposing(event) || cursor.move(event) || event.key !== "Enter") return;
          event.preventDefault();
          const option = options[cursor.active];
          if (option) onChange(option.label);
        }}
      />
      <OptionList
        label={t.model}
        options={options}
        cursor={cursor}
        onPick={({ label }) => onChange(label)}
      />
      {!listed && <Spinner />}
      {listed && options.length === 0 && <p>{t.noModel}</p>}
      {Object.entries(listed?.errors ?? {}).map(([provider, error]) => (
        <p key={provider}>
          {provider}: {error}
        </p>
      ))}
    </>
  );
}

function detailOf({ name, description, contextWindow }: ModelChoice): string {
  if (contextWindow) return TOKENS.format(contextWindow);
  return [name, description].filter(Boolean).join(" · ");
}

/** The current model comes first. A full name is offered even if no provider lists it. */
function matching(models: ModelChoice[], current: string | null, query: string): ModelChoice[] {
  const named = (id: string) => models.find((one) => one.id === id) ?? { id };
  const all = current ? [named(current), ...models.filter(({ id }) => id !== current)] : models;
  const words = query.toLowerCase().split(/\s+/);
  const found = all
    .filter(({ id, name = "" }) =>
      words.every((word) => `${id} ${name}`.toLowerCase().includes(word)),
    )
    .slice(0, MOST_SHOWN);
  const isUnlisted = /^\S+\/\S+$/.test(query) && !found.some(({ id }) => id === query);
  return isUnlisted ? [...found, named(query)] : found;
}
