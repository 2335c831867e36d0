import { useCallback } from "react";
import type { Schedule } from "../../api/types";
import { optionsOf, Select, TextField, VERBATIM } from "../../components/Field";
import { useQuery } from "../../components/useQuery";
import { call } from "../../state";
import styles from "./schedules.module.css";
import { useStrings } from "./strings";
import { useMoments } from "./useMoments";

export interface When {
  repeats: boolean;
  cron: string;
  timezone: string;
  /** As a `datetime-local` field has it. */
  at: string;
}

export function whenOf(schedule: Schedule | null): When {
  const at = schedule?.cron === null ? schedule.nextTimes[0] : undefined;
  return {
    repeats: schedule?.cron !== null,
    cron: schedule?.cron ?? "0 3 * * *",
    timezone: schedule?.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone,
    at: at ? asLocalField(at) : "",
  };
}

export function whenPayload({ repeats, cron, timezone, at }: When) {
  return repeats ? { cron, timezone } : { at: new Date(at).getTime() };
}

function asLocalField(time: number): string {
  const offset = new Date(time).getTimezoneOffset() * 60_000;
  return new Date(time - offset).toISOString().slice(0, "2027-01-31T09:00".length);
}

interface WhenFieldsProps {
  value: When;
  onChange(value: When): void;
}

export function WhenFields({ value, onChange }: WhenFieldsProps) {
  const t = useStrings();
  const isPreset = Object.hasOwn(t.presets, value.cron);
  const repeating = isPreset ? value.cron : "custom";

  function choose(choice: string) {
    if (choice === "once") onChange({ ...value, repeats: false });
    else onChange({ ...value, repeats: true, cron: choice === "custom" ? "" : choice });
  }

  return (
    <>
      <Select<string>
        label={t.when}
        value={value.repeats ? repeating : "once"}
        options={optionsOf({ ...t.presets, custom: t.custom, once: t.once })}
        onChange={choose}
      />
      {value.repeats ? (
        <CronFields value={value} onChange={onChange} />
      ) : (
        <TextField
          label={t.time}
          type="datetime-local"
          value={value.at}
          onChange={({ target }) => onChange({ ...value, at: target.value })}
        />
      )}
    </>
  );
}

function CronFields({ value, onChange }: WhenFieldsProps) {
  const t = useStrings();
  const moment = useMoments();
  const { cron, timezone } = value;
  const preview = useQuery(
    useCallback(
      async () => (cron ? (await call("schedule.preview", { cron, timezone })).times : []),
      [cron, timezone],
    ),
  );
  const times = preview.value?.map(moment).join(" · ");
  return (
    <div className={styles.cron}>
      <TextField
        label={t.cron}
        placeholder="30 2 * * 1-5"
        required
        {...VERBATIM}
        value={cron}
        onChange={({ target }) => onChange({ ...value, cron: target.value })}
      />
      <TextField
        label={t.timezone}
        list="time-zones"
        required
        {...VERBATIM}
        value={timezone}
        onChange={({ target }) => onChange({ ...value, timezone: target.value })}
      />
      <datalist id="time-zones">
        {Intl.supportedValuesOf("timeZone").map((zone) => (
          <option key={zone} value={zone} />
        ))}
      </datalist>
      <p role="status">{preview.error ?? (times && `${t.next}: ${times}`)}</p>
    </div>
  );
}
