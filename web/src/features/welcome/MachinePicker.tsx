import { Server } from "lucide-react";
import { Button } from "../../components/Button";
import { Menu, MenuChoices } from "../../components/Menu";
import { useQuery } from "../../components/useQuery";
import { call } from "../../state";
import { machineOf, withMachine } from "../../state/summary";
import { useMachineLine } from "../machines";
import { recentFolders } from "./recentFolders";
import { useStrings } from "./strings";

const OWN_MACHINE = "";

const listMachines = () => call("machine.list", {});

interface MachinePickerProps {
  /** A folder's name says which machine it is on. */
  folder: string;
  onChange(folder: string): void;
}

/** Moves to the folder that was last used on another machine. With none set up, it is not shown. */
export function MachinePicker({ folder, onChange }: MachinePickerProps) {
  const t = useStrings();
  const lineOf = useMachineLine();
  const query = useQuery(listMachines);
  const machines = query.value?.machines ?? [];
  const current = machineOf(folder);
  if (machines.length === 0 && current === null) return null;

  function choose(name: string | null) {
    if (name === current) return;
    const recent = recentFolders().find((each) => machineOf(each) === name);
    onChange(name === null ? "." : (recent ?? withMachine(name, "~")));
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
