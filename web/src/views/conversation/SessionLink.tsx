import { hrefOf } from "../../app/router";
import { classes } from "../../components/classes";
import { host, useStore } from "../../state";
import styles from "./SessionLink.module.css";
import { useStrings } from "./strings";

interface SessionLinkProps {
  sessionId: string;
  entry?: number;
  /** Shown, without a link, if the session no longer exists. */
  fallback?: string;
  className?: string;
}

/** Another session, under its present title. */
export function SessionLink({ sessionId, entry, fallback, className }: SessionLinkProps) {
  const t = useStrings();
  const title = useStore(host.list, ({ byId }) => byId.get(sessionId)?.title);
  const style = classes(styles.link, className);
  if (title === undefined) return fallback && <span className={style}>{fallback}</span>;
  return (
    <a className={style} href={hrefOf({ page: "session", sessionId, entry })}>
      {title || t.untitled}
    </a>
  );
}
