import type { Schedule, ScheduledWork } from "../../api/types";
import { optionsOf, Select, TextArea, TextField, VERBATIM } from "../../components/Field";
import { FormDialog } from "../../components/Form";
import { call } from "../../state";
import { useKept } from "../../state/kept";
import { useStrings } from "./strings";
import { type When, WhenFields, whenOf, whenPayload } from "./WhenFields";
import { NEW_SESSION, type Where, WhereFields, wherePayload } from "./WhereFields";

interface Draft {
  title: string;
  kind: ScheduledWork["kind"];
  text: string;
  check: string;
  /** One on each line. */
  args: string;
  when: When;
  where: Where;
  maxCost: string;
}

function draftOf(schedule: Schedule | null): Draft {
  return {
    title: schedule?.title ?? "",
    kind: schedule?.work.kind ?? "prompt",
    text: schedule?.work.text ?? "",
    check: schedule?.work.check ?? "",
    args: schedule?.work.args.join("\n") ?? "",
    when: whenOf(schedule),
    where: NEW_SESSION,
    maxCost: String(schedule?.maxCost ?? 10),
  };
}

async function save(draft: Draft, original: Schedule | null) {
  const { kind, text, title } = draft;
  const check = (kind === "goal" && draft.check.trim()) || null;
  const args = kind === "script" ? draft.args.split("\n").filter(Boolean) : [];
  const shared = { title, maxCost: Number(draft.maxCost) };
  if (!original) {
    const place = wherePayload(draft.where);
    const when = whenPayload(draft.when);
    return call("schedule.create", { ...shared, ...when, ...place, [kind]: text, check, args });
  }
  // A time that is given again would count from now, and so drop an occasion that waits.
  const isSameTime = JSON.stringify(draft.when) === JSON.stringify(whenOf(original));
  return call("schedule.update", {
    scheduleId: original.scheduleId,
    ...shared,
    ...(isSameTime ? {} : whenPayload(draft.when)),
    work: { kind, text, check, args },
  });
}

interface ScheduleDialogProps {
  /** Null for a new one. An existing schedule keeps its place. */
  original: Schedule | null;
  onClose(): void;
}

export function ScheduleDialog({ original, onClose }: ScheduleDialogProps) {
  const t = useStrings();
  const [draft, setDraft] = useKept(`schedule-${original?.scheduleId ?? "new"}`, draftOf(original));
  const change = (changed: Partial<Draft>) => setDraft({ ...draft, ...changed });
  const field = (name: "title" | "text" | "check" | "args" | "maxCost") => ({
    value: draft[name],
    onChange: (event: { target: { value: string } }) => change({ [name]: event.target.value }),
  });

  async function submit() {
    await save(draft, original);
    setDraft(null);
    onClose();
  }

  return (
    <FormDialog
      title={original ? t.editTitle : t.add}
      submitLabel={t.save}
      onSubmit={submit}
      onClose={onClose}
    >
      <Select
        label={t.kind}
        value={draft.kind}
        options={optionsOf(t.kinds)}
        onChange={(kind) => change({ kind })}
      />
      {draft.kind === "script" ? (
        <>
          <TextField
            label={t.texts.script}
            hint={t.scriptHint}
            required
            {...VERBATIM}
            {...field("text")}
          />
          <TextArea label={t.args} hint={t.argsHint} rows={2} {...VERBATIM} {...field("args")} />
        </>
      ) : (
        <TextArea label={t.texts[draft.kind]} rows={3} required {...field("text")} />
      )}
      {draft.kind === "goal" && (
        <TextField label={t.check} hint={t.checkHint} {...VERBATIM} {...field("check")} />
      )}
      <WhenFields value={draft.when} onChange={(when) => change({ when })} />
      {!original && <WhereFields value={draft.where} onChange={(where) => change({ where })} />}
      <TextField
        label={t.budget}
        type="number"
        min={0.01}
        step="any"
        required
        {...field("maxCost")}
      />
      <TextField label={t.name} placeholder={t.optional} {...field("title")} />
    </FormDialog>
  );
}
