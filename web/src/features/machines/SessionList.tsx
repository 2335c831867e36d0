import { useState } from "react";
import { Button } from "../../components/Button";
import { Detail } from "../../components/Cards";
import { SessionLink } from "../../components/SessionLink";
import styles from "./machines.module.css";
import { useStrings } from "./strings";

const SESSIONS_AT_FIRST = 8;

export function SessionList({ heading, ids }: { heading: string; ids: string[] }) {
  const t = useStrings();
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? ids : ids.slice(0, SESSIONS_AT_FIRST);
  return (
    <div className={styles.sessions}>
      <Detail>{heading}</Detail>
      {shown.map((id) => (
        <SessionLink key={id} sessionId={id} />
      ))}
      {shown.length < ids.length && (
        <Button variant="ghost" size="small" onClick={() => setShowsAll(true)}>
          {t.showAll}
        </Button>
      )}
    </div>
  );
}
