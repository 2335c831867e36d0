import type { PanelProps } from "../../components/definePanel";
import { TextArea, TextField, VERBATIM } from "../../components/Field";
import { Form } from "../../components/Form";
import { call, useOnline, useStore } from "../../state";
import { useKept } from "../../state/kept";
import { openPanel } from "../../state/panel";
import styles from "./Goal.module.css";
import { useStrings } from "./strings";

export default function GoalPanel({ session }: PanelProps) {
  const t = useStrings();
  const online = useOnline();
  const goal = useStore(session, ({ summary }) => summary?.goal);
  const [text, setText] = useKept(`goal.${session.id}.text`, goal?.text ?? "");
  const [check, setCheck] = useKept(`goal.${session.id}.check`, goal?.check ?? "");

  async function set() {
    await call("goal.set", { sessionId: session.id, text, check: check.trim() || null });
    setText(null);
    setCheck(null);
    openPanel.set(null);
  }

  return (
    <Form
      submitLabel={goal?.state === "active" ? t.replace : t.set}
      disabled={!online || !text.trim()}
      onSubmit={set}
    >
      <p className={styles.purpose}>{t.purpose}</p>
      <TextArea
        label={t.text}
        rows={4}
        value={text}
        onChange={(event) => setText(event.target.value)}
      />
      <TextField
        label={t.check}
        hint={t.checkHint}
        {...VERBATIM}
        value={check}
        onChange={(event) => setCheck(event.target.value)}
      />
    </Form>
  );
}
