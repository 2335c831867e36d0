import { Braces } from "lucide-react";
import { useCallback, useMemo, useState } from "react";
import { Answered } from "../../components/Answered";
import { Button } from "../../components/Button";
import { CopyButton } from "../../components/CopyButton";
import { Fold } from "../../components/Fold";
import { formatJson } from "../../components/format";
import { Output } from "../../components/Output";
import { useQuery } from "../../components/useQuery";
import { call } from "../../state";
import styles from "./Inspector.module.css";
import { type Part, partsOf } from "./parts";
import { useStrings } from "./strings";

const PARTS_AT_ONCE = 100;

export function SentRequest({ sessionId, entry }: { sessionId: string; entry: number }) {
  const fetch = useCallback(
    () => call("session.inspect", { sessionId, entry }),
    [sessionId, entry],
  );
  return <Answered query={useQuery(fetch)}>{({ body }) => <Body body={body} />}</Answered>;
}

function Body({ body }: { body: unknown }) {
  const t = useStrings();
  const { settings, messages } = useMemo(() => partsOf(body), [body]);
  const whole = useMemo(() => formatJson(body), [body]);
  const [count, setCount] = useState(PARTS_AT_ONCE);
  return (
    <div>
      <div className={styles.note}>
        <p>{t.rebuilt}</p>
        <CopyButton text={whole} label={t.copyRequest} />
      </div>
      {settings.map((part) => (
        <PartView key={part.key} part={part} />
      ))}
      {messages.length > count && (
        <Button variant="ghost" size="small" onClick={() => setCount(count + PARTS_AT_ONCE)}>
          {t.earlierMessages(messages.length - count)}
        </Button>
      )}
      {messages.slice(-count).map((part) => (
        <PartView key={part.key} part={part} />
      ))}
    </div>
  );
}

function PartView({ part: { name, gist, value } }: { part: Part }) {
  const [open, setOpen] = useState(false);
  return (
    <Fold icon={<Braces />} title={name} subject={gist} open={open} onToggle={() => setOpen(!open)}>
      {open && <Output text={typeof value === "string" ? value : formatJson(value)} />}
    </Fold>
  );
}
