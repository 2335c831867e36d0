import { useState } from "react";
import type { Summary } from "../../api/types";
import { TextField, VERBATIM } from "../../components/Field";
import { FormDialog } from "../../components/Form";
import { call } from "../../state";
import { useStrings } from "./strings";

/** Lets a session follow a project that has moved. */
export function ChangeFolder({ session, onClose }: { session: Summary; onClose(): void }) {
  const t = useStrings();
  const [cwd, setCwd] = useState(session.cwd);

  async function follow() {
    await call("session.update", { sessionId: session.sessionId, cwd: cwd.trim() });
    onClose();
  }

  return (
    <FormDialog
      title={t.changeFolder}
      submitLabel={t.useFolder}
      disabled={!cwd.trim()}
      onSubmit={follow}
      onClose={onClose}
    >
      <TextField
        {...VERBATIM}
        label={t.newFolder}
        hint={t.newFolderHint}
        value={cwd}
        onChange={(event) => setCwd(event.target.value)}
      />
    </FormDialog>
  );
}
