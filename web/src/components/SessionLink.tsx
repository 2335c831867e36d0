import { host, useStore } from "../state";
import { hrefOf } from "../state/router";
import { classes } from "./classes";
import styles from "./SessionLink.module.css";
import { useUntitled } from "./strings";

interface SessionLinkProps {
  sessionId: string;
  entry?: number;
  /** Shown, without a link, if the session no longer exists. */
  fallback?: string;
  className?: string;
}

/** Another session, under its present title. */
export function SessionLink({ sessionId, entry, fallback, className }: SessionLinkProps) {
  const untitled = useUntitled();
  const title = useStore(host.list, ({ byId }) => byId.get(sessionId)?.title);
  const style = classes(styles.link, className);
  if (title === undefined) return fallback && <span className={style}>{fallback}</span>;
  return (
    <a className={style} href={hrefOf({ page: "session", sessionId, entry })}>
      {title || untitled}
    </a>
  );
}
