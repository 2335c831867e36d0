import { useState } from "react";
import type { Summary } from "../../api/types";
import { TextField, VERBATIM } from "../../components/Field";
import { FormDialog } from "../../components/Form";
import { useUntitled } from "../../components/strings";
import { undoably } from "../../components/undo";
import { call, callUndoably } from "../../state";
import { navigate, route, sessionIdIn } from "../../state/router";
import { useStrings } from "./strings";

const LONGEST_TITLE = 500;

/** Something that a person began in a session's menu, and has yet to confirm. */
export interface Intent {
  action: "rename" | "folder" | "delete";
  session: Summary;
}

interface DialogProps {
  session: Summary;
  onClose(): void;
}

export default function SessionDialog({ action, ...props }: Intent & DialogProps) {
  if (action === "folder") return <ChangeFolder {...props} />;
  return action === "rename" ? <Rename {...props} /> : <Delete {...props} />;
}

function Rename({ session, onClose }: DialogProps) {
  const t = useStrings();
  const [title, setTitle] = useState(session.title);

  async function rename() {
    await call("session.update", { sessionId: session.sessionId, title: title.trim() });
    onClose();
  }

  return (
    <FormDialog
      title={t.renameTitle}
      submitLabel={t.rename}
      disabled={!title.trim()}
      onSubmit={rename}
      onClose={onClose}
    >
      <TextField
        label={t.title}
        value={title}
        maxLength={LONGEST_TITLE}
        onChange={(event) => setTitle(event.target.value)}
      />
    </FormDialog>
  );
}

function Delete({ session: { sessionId, title, worktree }, onClose }: DialogProps) {
  const t = useStrings();
  const untitled = useUntitled();
  const name = title || untitled;

  async function remove() {
    await undoably(t.deleting(name), () => callUndoably("session.trash", { sessionId }));
    onClose();
    if (sessionIdIn(route.get()) === sessionId) navigate({ page: "welcome" }, { replace: true });
  }

  return (
    <FormDialog
      title={t.deleteTitle}
      danger
      submitLabel={t.delete}
      onSubmit={remove}
      onClose={onClose}
    >
      <p>{t.deleteWarning(name)}</p>
      {worktree && <p>{t.workIsKept}</p>}
    </FormDialog>
  );
}

/** Lets a session follow a project that has moved. */
function ChangeFolder({ session, onClose }: DialogProps) {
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
