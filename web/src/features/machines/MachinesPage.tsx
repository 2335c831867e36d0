import { Plus, Server } from "lucide-react";
import { useEffect, useState } from "react";
import type { MachineReport } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Button } from "../../components/Button";
import { EmptyState } from "../../components/EmptyState";
import { Page } from "../../components/Page";
import { showError } from "../../components/Toast";
import { usePolling, useQuery } from "../../components/useQuery";

import { call, useOnline } from "../../state";
import { AddMachineDialog } from "./AddMachineDialog";
import { MachineCard } from "./MachineCard";
import { useStrings } from "./strings";

const REFRESH_MS = 2_000;

const listMachines = () => call("machine.list", {});

export default function MachinesPage() {
  const t = useStrings();
  const offline = !useOnline();
  const query = useQuery(listMachines);
  usePolling(query, REFRESH_MS);
  const [adding, setAdding] = useState(false);
  const [reports, setReports] = useState<ReadonlyMap<string, MachineReport | null>>(new Map());

  // Only a connected machine tells its load. The list does not wait for one that is slow to answer.
  useEffect(() => {
    call("machine.list", { connect: true }).catch(showError);
  }, []);

  function note(name: string, report: MachineReport | null) {
    setReports((known) => new Map(known).set(name, report));
    query.reload();
  }

  const add = (
    <Button icon={<Plus />} disabled={offline} onClick={() => setAdding(true)}>
      {t.add}
    </Button>
  );
  return (
    <Page title={t.title} actions={add}>
      <Answered query={query}>
        {({ machines }) =>
          machines.length === 0 ? (
            <EmptyState icon={<Server />} title={t.none} text={t.noneText} />
          ) : (
            machines.map((machine) => (
              <MachineCard
                key={machine.name}
                machine={machine}
                report={reports.get(machine.name) ?? null}
                disabled={offline}
                onChanged={(report) => note(machine.name, report)}
              />
            ))
          )
        }
      </Answered>
      {adding && (
        <AddMachineDialog
          taken={query.value?.machines.map(({ name }) => name) ?? []}
          onAdded={(report) => note(report.machine.name, report)}
          onClose={() => setAdding(false)}
        />
      )}
    </Page>
  );
}
