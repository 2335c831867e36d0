import { Server } from "lucide-react";
import type { MachineInfos } from "../../api/types";
import { Button } from "../../components/Button";
import { Menu, MenuChoices } from "../../components/Menu";
import { showError } from "../../components/Toast";
import { type Query, useQuery } from "../../components/useQuery";
import { call } from "../../state";
import { machineOf, withMachine, withoutMachine } from "../../state/summary";
import { useMachineLine } from "../machines";
import { useStrings } from "./placeStrings";
import { recentFolders } from "./recentFolders";

const OWN_MACHINE = "";

const listMachines = () => call("machine.list", {});

export function useMachines(): Query<MachineInfos> {
  return useQuery(listMachines);
}

/** A pool takes its sessions from the host's own folders, and gives each a worktree. */
export function isInPool(folder: string, machines: Query<MachineInfos>): boolean {
  return Boolean(machines.value?.machines.find(({ name }) => name === machineOf(folder))?.pool);
}

interface MachinePickerProps {
  query: Query<MachineInfos>;
  /** A folder's name says which machine it is on. */
  folder: string;
  onChange(folder: string): void;
}

/** Moves to the folder that was last used on another machine. With none set up, it is not shown. */
export function MachinePicker({ query, folder, onChange }: MachinePickerProps) {
  const t = useStrings();
  const lineOf = useMachineLine();
  const machines = query.value?.machines ?? [];
  const current = machineOf(folder);
  if (machines.length === 0 && current === null) return null;

  const hasHostsFolders = (name: string | null) =>
    name === null || isInPool(withMachine(name, "/"), query);

  async function folderOn(name: string | null): Promise<string> {
    if (!hasHostsFolders(name)) {
      return recentFolders().find((each) => machineOf(each) === name) ?? withMachine(name, "~");
    }
    const path = hasHostsFolders(current) ? withoutMachine(folder) : ".";
    return withMachine(name, (await call("folder.get", { path })).path);
  }

  function choose(name: string | null) {
    if (name !== current) folderOn(name).then(onChange, showError);
  }

  const label = current ?? t.ownMachine;
  const trigger = (
    <Button icon={<Server />} aria-label={`${t.machine}: ${label}`} onPointerDown={query.reload}>
      {label}
    </Button>
  );
  return (
    <Menu align="start" trigger={trigger}>
      <MenuChoices
        value={current ?? OWN_MACHINE}
        options={[
          { value: OWN_MACHINE, label: t.ownMachine, hint: t.ownMachineHint },
          ...machines.map((each) => ({ value: each.name, label: each.name, hint: lineOf(each) })),
        ]}
        onChange={(name) => choose(name || null)}
      />
    </Menu>
  );
}
