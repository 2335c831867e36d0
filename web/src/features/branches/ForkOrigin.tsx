import { GitFork } from "lucide-react";
import { SessionLink } from "../../components/SessionLink";
import { useStore } from "../../state";
import type { Session } from "../../state/session";
import styles from "./branches.module.css";
import { useStrings } from "./strings";

export function ForkOrigin({ session }: { session: Session }) {
  const t = useStrings();
  const origin = useStore(session, ({ summary }) => summary?.forkedFrom);
  if (!origin) return null;
  return (
    <p className={styles.origin}>
      <GitFork />
      {t.forkedFrom} <SessionLink {...origin} fallback={t.deletedSession} />
    </p>
  );
}
