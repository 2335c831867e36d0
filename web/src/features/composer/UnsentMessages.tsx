import { Pencil, RotateCw, X } from "lucide-react";
import { Badge } from "../../components/Badge";
import { IconButton } from "../../components/Button";
import { undoably } from "../../components/undo";
import { useHasLasted } from "../../components/useHasLasted";
import { useOnline, useStore } from "../../state";
import styles from "./Composer.module.css";
import { MessageRow } from "./MessageRow";
import { type Outgoing, outbox, outgoingOf, retry, takeBack, withdraw } from "./outbox";
import { useStrings } from "./strings";

export function UnsentMessages({ sessionId }: { sessionId: string }) {
  const t = useStrings();
  const messages = outgoingOf(useStore(outbox), sessionId);
  // Most sends are over at once, and showing them would only make the page jump.
  const isSlow = useHasLasted(messages.length > 0);
  if (!isSlow && !messages.some(({ refusal }) => refusal !== null)) return null;
  return (
    <ul className={styles.rows} aria-label={t.unsent}>
      {messages.map((message) => (
        <UnsentRow key={message.key} message={message} />
      ))}
    </ul>
  );
}

function UnsentRow({ message }: { message: Outgoing }) {
  const t = useStrings();
  const online = useOnline();
  const { prompt, refusal } = message;
  const remove = (
    <IconButton
      size="small"
      label={t.remove}
      icon={<X />}
      onClick={() => undoably(t.removed, () => withdraw(message))}
    />
  );
  if (refusal === null) {
    return (
      <MessageRow {...prompt} badge={<Badge>{t.sending}</Badge>} note={!online && t.unconfirmed}>
        {remove}
      </MessageRow>
    );
  }
  return (
    <MessageRow
      {...prompt}
      badge={<Badge tone="danger">{t.notSent}</Badge>}
      note={<p role="alert">{refusal}</p>}
    >
      <IconButton
        size="small"
        label={t.retry}
        icon={<RotateCw />}
        disabled={!online}
        onClick={() => retry(message)}
      />
      <IconButton size="small" label={t.edit} icon={<Pencil />} onClick={() => takeBack(message)} />
      {remove}
    </MessageRow>
  );
}
