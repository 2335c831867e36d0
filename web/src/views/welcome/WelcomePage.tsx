import { useCallback } from "react";
import { Loading } from "../../components/Spinner";
import { useQuery } from "../../components/useQuery";
import { call } from "../../state";
import { SetupPage } from "../setup/SetupPage";
import { NewSession } from "./NewSession";

/** Where a session begins: in `cwd`, or else in the folder in which the host was started. */
export default function WelcomePage({ cwd = "." }: { cwd?: string }) {
  const folder = useQuery(useCallback(() => call("folder.get", { path: cwd }), [cwd]));
  const defaults = useQuery(useCallback(() => call("settings.get", { cwd }), [cwd]));

  function reload() {
    folder.reload();
    defaults.reload();
  }

  if (!defaults.value && !defaults.error) return <Loading />;
  if (defaults.value?.model === null) return <SetupPage onDone={reload} />;
  return (
    <NewSession
      cwd={cwd}
      folder={folder.value}
      defaults={defaults.value}
      problem={folder.error ?? defaults.error}
      onReload={reload}
    />
  );
}
