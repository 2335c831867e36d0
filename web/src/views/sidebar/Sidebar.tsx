import { Inbox, Settings, SquarePen } from "lucide-react";
import type { ReactNode } from "react";
import { hrefOf, type Route, route } from "../../app/router";
import { Badge } from "../../components/Badge";
import { Mark } from "../../components/Mark";
import { RelativeTime } from "../../components/RelativeTime";
import { host, useStore } from "../../state";
import styles from "./Sidebar.module.css";
import { useStrings } from "./strings";

export function Sidebar() {
  const t = useStrings();
  const { sessions, asks } = useStore(host.list);
  return (
    <div className={styles.sidebar}>
      <div className={styles.brand}>
        <Mark />
        Covey
      </div>
      <Link to={{ page: "welcome" }}>
        <SquarePen />
        {t.newSession}
      </Link>
      <Link to={{ page: "inbox" }}>
        <Inbox />
        <span className={styles.name}>{t.inbox}</span>
        {asks.length > 0 && <Badge tone="attention">{asks.length}</Badge>}
      </Link>
      <nav className={styles.sessions} aria-label={t.sessions}>
        {sessions.map(({ sessionId, title, updatedAt }) => (
          <Link key={sessionId} to={{ page: "session", sessionId }}>
            <span className={styles.name}>{title || t.untitled}</span>
            <RelativeTime className={styles.time} time={updatedAt} />
          </Link>
        ))}
      </nav>
      <Link to={{ page: "settings" }}>
        <Settings />
        {t.settings}
      </Link>
    </div>
  );
}

function Link({ to, children }: { to: Route; children: ReactNode }) {
  const href = hrefOf(to);
  const current = useStore(route, (shown) => hrefOf(shown) === href);
  return (
    <a className={styles.link} href={href} aria-current={current && "page"}>
      {children}
    </a>
  );
}
