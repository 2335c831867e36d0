import { useCallback, useMemo, useState } from "react";
import { TextField, VERBATIM } from "../../components/Field";
import { formatTokens } from "../../components/format";
import { isComposing } from "../../components/keys";
import { OptionList } from "../../components/OptionList";
import { Spinner } from "../../components/Spinner";
import { useOptionCursor } from "../../components/useOptionCursor";
import { useQuery } from "../../components/useQuery";
import { call } from "../../state";
import { NATIVE_AGENT } from "../agents";
import { useStrings } from "./strings";

/** A provider may have hundreds; typing narrows them. */
const MOST_SHOWN = 100;

/** A provider's model, or one of another agent's own. */
interface ModelChoice {
  id: string;
  name?: string;
  description?: string;
  contextWindow?: number | null;
}

export interface ModelSearchProps {
  value: string | null;
  /** An agent other than Covey's own has its own models, which may depend on the folder. */
  agent?: string;
  cwd?: string;
  onChange(model: string): void;
}

/** `errors` has the cause for each provider that could not be asked. */
async function listModels(
  agent: string,
  cwd: string | undefined,
): Promise<{ models: ModelChoice[]; errors?: Record<string, string> }> {
  return agent === NATIVE_AGENT ? call("model.list", {}) : call("agent.models", { agent, cwd });
}

export function ModelSearch({ value, agent = NATIVE_AGENT, cwd, onChange }: ModelSearchProps) {
  const t = useStrings();
  const [query, setQuery] = useState("");
  const {
    value: listed,
    error,
    loading,
  } = useQuery(useCallback(() => listModels(agent, cwd), [agent, cwd]));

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
  const findLabel = agent === NATIVE_AGENT ? t.findModel : t.findAgentModel;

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
      {loading && <Spinner />}
      {error && <p>{error}</p>}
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
  if (contextWindow) return formatTokens(contextWindow);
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
