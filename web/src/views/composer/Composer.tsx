import { ArrowUp } from "lucide-react";
import { useState } from "react";
import { IconButton } from "../../components/Button";
import { TextArea } from "../../components/Field";
import { useAction } from "../../components/useAction";
import { call, useOnline } from "../../state";
import type { Session } from "../../state/session";
import styles from "./Composer.module.css";
import { useStrings } from "./strings";

export function Composer({ session }: { session: Session }) {
  const t = useStrings();
  const online = useOnline();
  const { busy, run } = useAction();
  const [text, setText] = useState("");

  async function send() {
    if (await run(() => call("session.prompt", { sessionId: session.id, text }))) setText("");
  }

  return (
    <div className={styles.composer}>
      <TextArea
        label={t.message}
        hideLabel
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      <IconButton
        variant="primary"
        label={t.send}
        icon={<ArrowUp />}
        busy={busy}
        disabled={!online || !text.trim()}
        onClick={send}
      />
    </div>
  );
}
