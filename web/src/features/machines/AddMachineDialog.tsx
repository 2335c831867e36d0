import { useState } from "react";
import type { MachineReport } from "../../api/types";
import { optionsOf, Select, TextField, VERBATIM } from "../../components/Field";
import { FormDialog } from "../../components/Form";
import { Notice } from "../../components/Notice";
import { splitWords } from "../../components/words";
import { call } from "../../state";
import { useKept } from "../../state/kept";
import { useStrings } from "./strings";

const NAME = /^[A-Za-z0-9][\w.-]{0,62}$/;

interface Draft {
  name: string;
  way: "ssh" | "via" | "command" | "ray";
  /** The host for SSH, the address for Ray, and a command line otherwise. */
  target: string;
  python: string;
  cpus: string;
}

const BLANK: Draft = { name: "", way: "ssh", target: "", python: "python3", cpus: "1" };

interface AddMachineDialogProps {
  taken: string[];
  onAdded(report: MachineReport): void;
  onClose(): void;
}

export function AddMachineDialog({ taken, onAdded, onClose }: AddMachineDialogProps) {
  const t = useStrings();
  const [draft, setDraft] = useKept("new-machine", BLANK);
  /** An offer to install holds only for the draft that it was made for. */
  const [offer, setOffer] = useState<{ draft: string; folder: string } | null>(null);
  const { way, python } = draft;
  const [name, target] = [draft.name.trim(), draft.target.trim()];
  const installsIn = offer?.draft === JSON.stringify(draft) ? offer.folder : null;
  const words = way === "ssh" || way === "ray" ? [] : splitWords(target);
  const nameError = name && !NAME.test(name) ? t.badName : null;
  const field = (key: "name" | "target" | "python" | "cpus") => ({
    ...VERBATIM,
    required: true,
    value: draft[key],
    onChange: (event: { target: { value: string } }) =>
      setDraft({ ...draft, [key]: event.target.value }),
  });

  /** Null if the person must first agree to an installation. */
  async function findCommand(): Promise<string[] | null> {
    if (way === "command") return words;
    const route = way === "ssh" ? { ssh: target } : { via: words ?? [] };
    const install = installsIn !== null;
    const { command, folder } = await call("machine.findWorker", { ...route, python, install });
    if (!command) setOffer({ draft: JSON.stringify(draft), folder });
    return command;
  }

  async function add(): Promise<MachineReport | null> {
    if (way === "ray") {
      const needs = { cpus: Number(draft.cpus), memory: 0, gpus: 0, labels: {} };
      return call("machine.addPool", { name, address: target, needs });
    }
    const command = await findCommand();
    return command && call("machine.add", { name, command });
  }

  async function submit() {
    const report = await add();
    if (!report) return;
    onAdded(report);
    setDraft(null);
    onClose();
  }

  return (
    <FormDialog
      title={t.add}
      submitLabel={installsIn ? t.installAndAdd : t.testAndAdd}
      disabled={nameError !== null || words === null}
      onSubmit={submit}
      onClose={onClose}
    >
      <TextField
        label={t.name}
        hint={taken.includes(name) && t.replaces}
        error={nameError}
        {...field("name")}
      />
      <Select
        label={t.way}
        value={way}
        options={optionsOf(t.ways)}
        onChange={(chosen) => setDraft({ ...draft, way: chosen })}
      />
      <TextField
        label={{ ssh: t.sshHost, via: t.command, command: t.command, ray: t.rayAddress }[way]}
        hint={t.wayHints[way]}
        error={words === null ? t.openQuote : null}
        {...field("target")}
      />
      {way === "ray" && (
        <TextField label={t.cpusEach} type="number" min={0} step="any" {...field("cpus")} />
      )}
      {(way === "ssh" || way === "via") && (
        <TextField label="Python" hint={t.pythonHint} {...field("python")} />
      )}
      {installsIn && <Notice tone="attention">{t.offer(installsIn)}</Notice>}
    </FormDialog>
  );
}
