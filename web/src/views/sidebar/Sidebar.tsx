import { Inbox, Keyboard, Search, Settings, SquarePen, X } from "lucide-react";
import type { ReactNode } from "react";
import { drawerOpen, narrow, openDialog } from "../../app/layout";
import { hrefOf, type Route, route } from "../../app/router";
import { openSearch, SHORTCUTS, spell } from "../../app/shortcuts";
import { Badge } from "../../components/Badge";
import { IconButton } from "../../components/Button";
import { Mark } from "../../components/Mark";
import { host, useStore } from "../../state";
import { SessionLines } from "./SessionLines";
import styles from "./Sidebar.module.css";
import { useStrings } from "./strings";

export function Sidebar() {
  const t = useStrings();
  const asks = useStore(host.list, (list) => list.asks.length);
  const inDrawer = useStore(narrow);
  return (
    <div className={styles.sidebar}>
      <div className={styles.brand}>
        <Mark />
        <span className={styles.name}>Covey</span>
        {inDrawer && (
          <IconButton label={t.close} icon={<X />} onClick={() => drawerOpen.set(false)} />
        )}
      </div>
      <div className={styles.places}>
        <Link to={{ page: "welcome" }}>
          <SquarePen />
          {t.newSession}
        </Link>
        <button type="button" className={styles.place} onClick={openSearch}>
          <Search />
          <span className={styles.name}>{t.search}</span>
          {!inDrawer && <kbd aria-hidden>{spell(SHORTCUTS.search)}</kbd>}
        </button>
        <Link to={{ page: "inbox" }}>
          <Inbox />
          <span className={styles.name}>{t.inbox}</span>
          {asks > 0 && <Badge tone="attention">{asks}</Badge>}
        </Link>
      </div>
      <nav className={styles.sessions} aria-label={t.sessions}>
        <SessionLines />
      </nav>
      <div className={styles.foot}>
        <Link to={{ page: "settings" }}>
          <Settings />
          {t.settings}
        </Link>
        {!inDrawer && (
          <IconButton
            label={t.shortcuts}
            icon={<Keyboard />}
            onClick={() => openDialog.set("shortcuts")}
          />
        )}
      </div>
    </div>
  );
}

function Link({ to, children }: { to: Route; children: ReactNode }) {
  const current = useStore(route, ({ page }) => page === to.page);
  return (
    <a className={styles.place} href={hrefOf(to)} aria-current={current && "page"}>
      {children}
    </a>
  );
}
