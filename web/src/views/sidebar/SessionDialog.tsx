import { useState } from "react";
import type { Summary } from "../../api/types";
import { navigate, route } from "../../app/router";
import { Dialog } from "../../components/Dialog";
import { TextField } from "../../components/Field";
import { Form } from "../../components/Form";
import { call } from "../../state";
import { sessionIdIn } from "./shown";
import { useStrings } from "./strings";

const LONGEST_TITLE = 500;

/** Something that a person began in a session's menu, and has yet to confirm. */
export interface Intent {
  action: "rename" | "delete";
  session: Summary;
}

interface DialogProps {
  session: Summary;
  onClose(): void;
}

export function SessionDialog({ action, ...props }: Intent & DialogProps) {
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
    <Dialog title={t.renameTitle} onClose={onClose}>
      <Form submitLabel={t.rename} disabled={!title.trim()} onSubmit={rename} onCancel={onClose}>
        <TextField
          label={t.title}
          value={title}
          maxLength={LONGEST_TITLE}
          onChange={(event) => setTitle(event.target.value)}
        />
      </Form>
    </Dialog>
  );
}

function Delete({ session: { sessionId, title }, onClose }: DialogProps) {
  const t = useStrings();

  async function remove() {
    await call("session.delete", { sessionId });
    onClose();
    if (sessionIdIn(route.get()) === sessionId) navigate({ page: "welcome" }, { replace: true });
  }

  return (
    <Dialog title={t.deleteTitle} onClose={onClose}>
      <Form danger submitLabel={t.delete} onSubmit={remove} onCancel={onClose}>
        <p>{t.deleteWarning(title || t.untitled)}</p>
      </Form>
    </Dialog>
  );
}
