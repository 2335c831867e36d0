import { ArrowDownLeft, ArrowUpRight, Pause, Play } from "lucide-react";
import { memo, useDeferredValue, useState } from "react";
import type { LoggedMessage } from "../../api/log";
import { IconButton } from "../../components/Button";
import { TextField } from "../../components/Field";
import { Fold } from "../../components/Fold";
import { formatJson } from "../../components/format";
import { Output } from "../../components/Output";
import { host, useStore } from "../../state";
import styles from "./DeveloperPanel.module.css";
import { useStrings } from "./strings";

const TIME = new Intl.DateTimeFormat("en", {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
  hourCycle: "h23",
});

/** This tab's latest RPC messages, newest first. */
export default function DeveloperPanel() {
  const t = useStrings();
  const latest = useDeferredValue(useStore(host.client.log));
  const [paused, setPaused] = useState<readonly LoggedMessage[] | null>(null);
  const [filter, setFilter] = useState("");
  const wanted = filter.trim().toLowerCase();
  const messages = (paused ?? latest).filter(({ kind, method, rpcId }) =>
    `${method} ${kind} ${rpcId}`.toLowerCase().includes(wanted),
  );
  return (
    <>
      <div className={styles.tools}>
        <TextField
          type="search"
          label={t.filter}
          hideLabel
          placeholder={t.filter}
          value={filter}
          onChange={(event) => setFilter(event.target.value)}
        />
        <IconButton
          label={paused ? t.resume : t.pause}
          icon={paused ? <Play /> : <Pause />}
          onClick={() => setPaused(paused ? null : latest)}
        />
      </div>
      <p className={styles.count}>{t.count(messages.length)}</p>
      {messages.reverse().map((message) => (
        <Message key={message.id} message={message} />
      ))}
    </>
  );
}

const Message = memo(function Message({ message }: { message: LoggedMessage }) {
  const { kind, method, rpcId, time, body } = message;
  const [open, setOpen] = useState(false);
  return (
    <Fold
      icon={kind.startsWith("client") ? <ArrowUpRight /> : <ArrowDownLeft />}
      title={method}
      subject={kind}
      facts={TIME.format(time)}
      open={open}
      onToggle={() => setOpen(!open)}
    >
      {open && <Output text={formatJson({ rpcId, body })} />}
    </Fold>
  );
});
