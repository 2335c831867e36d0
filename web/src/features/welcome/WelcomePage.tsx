import { useCallback } from "react";
import { Loading } from "../../components/Spinner";
import { useQuery } from "../../components/useQuery";
import { call, useStore } from "../../state";
import { machineOf } from "../../state/summary";
import { chosenAgent, NATIVE_AGENT } from "../agents";
import { SetupPage } from "../setup";
import { NewSession } from "./NewSession";

/** Where a session begins: in `cwd`, or else in the folder in which the host was started. */
export default function WelcomePage({ cwd = "." }: { cwd?: string }) {
  const folder = useQuery(useCallback(() => call("folder.get", { path: cwd }), [cwd]));
  const defaults = useQuery(useCallback(() => call("settings.get", { cwd }), [cwd]));
  const agent = useStore(chosenAgent);

  function reload() {
    folder.reload();
    defaults.reload();
  }

  if (!defaults.value && !defaults.error) return <Loading />;
  const lacksModel = agent === NATIVE_AGENT && defaults.value?.model === null;
  if (lacksModel) return <SetupPage cwd={cwd} onDone={reload} />;
  // Another machine may take a while to answer, and the last one's folder must not stand in.
  const isOnMachine = machineOf(folder.value?.path ?? "") === machineOf(cwd);
  return (
    <NewSession
      cwd={cwd}
      agent={agent}
      folder={isOnMachine ? folder.value : undefined}
      defaults={defaults.value}
      problem={folder.loading ? null : (folder.error ?? defaults.error)}
      onReload={reload}
    />
  );
}
