import {
  CalendarClock,
  ChartColumn,
  Inbox,
  Keyboard,
  Search,
  Server,
  Settings,
  SquarePen,
  X,
} from "lucide-react";
import type { ReactNode } from "react";
import { Badge } from "../../components/Badge";
import { IconButton } from "../../components/Button";
import { Logo } from "../../components/Logo";
import { host, useStore } from "../../state";
import { drawerOpen, narrow, openDialog, openSearch } from "../../state/layout";
import { hrefOf, type Route, route } from "../../state/router";
import { SessionLines } from "./SessionLines";
import styles from "./Sidebar.module.css";
import { useStrings } from "./strings";

/** `searchKeys` is the shortcut that opens the search, as it is shown. */
export function Sidebar({ searchKeys }: { searchKeys: string }) {
  const t = useStrings();
  const asks = useStore(host.list, (list) => list.asks.length);
  const inDrawer = useStore(narrow);
  return (
    <div className={styles.sidebar}>
      <div className={styles.brand}>
        <Logo />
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
          {!inDrawer && <kbd aria-hidden>{searchKeys}</kbd>}
        </button>
        <Link to={{ page: "inbox" }}>
          <Inbox />
          <span className={styles.name}>{t.inbox}</span>
          {asks > 0 && <Badge tone="attention">{asks}</Badge>}
        </Link>
        <Link to={{ page: "schedules" }}>
          <CalendarClock />
          {t.schedules}
        </Link>
        <Link to={{ page: "machines" }}>
          <Server />
          {t.machines}
        </Link>
        <Link to={{ page: "usage" }}>
          <ChartColumn />
          {t.usage}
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
