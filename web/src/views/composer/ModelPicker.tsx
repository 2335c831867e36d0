import { ChevronDown } from "lucide-react";
import { useEffect, useEffectEvent, useMemo, useState } from "react";
import { messageOf } from "../../api/errors";
import type { ModelInfo, Models } from "../../api/types";
import { Button } from "../../components/Button";
import { TextField } from "../../components/Field";
import { isComposing } from "../../components/keys";
import { Popover } from "../../components/Popover";
import { Spinner } from "../../components/Spinner";
import { OptionList, useOptionCursor } from "./OptionList";
import styles from "./Pickers.module.css";
import { useStrings } from "./strings";

/** A provider may have hundreds; typing narrows them. */
const MOST_SHOWN = 100;
const TOKENS = new Intl.NumberFormat("en", { notation: "compact" });

interface ModelPickerProps {
  value: string | null;
  onChange(model: string): void;
  listModels(): Promise<Models>;
  disabled?: boolean;
}

export function ModelPicker({ value, onChange, listModels, disabled }: ModelPickerProps) {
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
        onChange={(model) => {
          setOpen(false);
          onChange(model);
        }}
      />
    </Popover>
  );
}

function ModelSearch({ value, onChange, listModels }: ModelPickerProps) {
  const t = useStrings();
  const [query, setQuery] = useState("");
  const [listed, setListed] = useState<Models | null>(null);
  const load = useEffectEvent(() =>
    listModels().then(setListed, (error) =>
      setListed({ models: [], errors: { Covey: messageOf(error) } }),
    ),
  );
  useEffect(() => void load(), []);

  const options = useMemo(
    () =>
      matching(listed?.models ?? [], value, query.trim()).map(({ id, contextWindow }) => ({
        label: id,
        detail: contextWindow ? TOKENS.format(contextWindow) : undefined,
        checked: id === value,
      })),
    [listed, value, query],
  );
  const cursor = useOptionCursor(options);

  return (
    <>
      <TextField
        label={t.findModel}
        hideLabel
        placeholder={t.findModel}
        autoCapitalize="off"
        autoComplete="off"
        spellCheck={false}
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

/** The current model comes first. A full name is offered even if no provider lists it. */
function matching(models: ModelInfo[], current: string | null, query: string): ModelInfo[] {
  const named = (id: string) => models.find((one) => one.id === id) ?? { id, contextWindow: null };
  const all = current ? [named(current), ...models.filter(({ id }) => id !== current)] : models;
  const words = query.toLowerCase().split(/\s+/);
  const found = all
    .filter(({ id }) => words.every((word) => id.toLowerCase().includes(word)))
    .slice(0, MOST_SHOWN);
  const isUnlisted = /^\S+\/\S+$/.test(query) && !found.some(({ id }) => id === query);
  return isUnlisted ? [...found, named(query)] : found;
}
