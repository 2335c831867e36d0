import { PanelLeft } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { defineStrings } from "../i18n";
import { host, useStore } from "../state";
import { drawerOpen, narrow } from "../state/layout";
import { Badge } from "./Badge";
import { IconButton } from "./Button";
import styles from "./Page.module.css";

const useStrings = defineStrings(
  {
    openSidebar: "Open the sidebar",
    needYou: (count: number) => `${count} waiting for you`,
  },
  {
    openSidebar: "打开侧边栏",
    needYou: (count) => `${count} 项等你处理`,
  },
);

interface PageHeaderProps {
  /** Also the tab's title, after the count of pending asks. */
  title: string;
  detail?: ReactNode;
  /** Small buttons beside the title. They move below it where they would leave it no room. */
  chips?: ReactNode;
  actions?: ReactNode;
}

/** Every page has one, because on a phone it holds the way to the sidebar. */
export function PageHeader({ title, detail, chips, actions }: PageHeaderProps) {
  const asks = useStore(host.list, (list) => list.asks.length);
  useEffect(() => {
    document.title = `${asks > 0 ? `(${asks}) ` : ""}${title} · Covey`;
  }, [asks, title]);
  return (
    <header className={styles.header}>
      {useStore(narrow) && <DrawerButton asks={asks} />}
      <div className={styles.middle}>
        <div className={styles.heading}>
          <h1>{title}</h1>
          {detail && <div className={styles.detail}>{detail}</div>}
        </div>
        {chips && <div className={styles.chips}>{chips}</div>}
      </div>
      {actions && <div className={styles.actions}>{actions}</div>}
    </header>
  );
}

function DrawerButton({ asks }: { asks: number }) {
  const t = useStrings();
  return (
    <div className={styles.opener}>
      <IconButton label={t.openSidebar} icon={<PanelLeft />} onClick={() => drawerOpen.set(true)} />
      {asks > 0 && (
        <span className={styles.count} role="img" aria-label={t.needYou(asks)}>
          <Badge tone="attention">{asks}</Badge>
        </span>
      )}
    </div>
  );
}

/** A header above a centred column that scrolls. */
export function Page({ children, ...header }: PageHeaderProps & { children: ReactNode }) {
  return (
    <>
      <PageHeader {...header} />
      <div className={styles.scroller}>
        <div className={styles.column}>{children}</div>
      </div>
    </>
  );
}
