import { lazy, useEffect, useLayoutEffect } from "react";
import { Boundary } from "../components/Boundary";
import { Drawer } from "../components/Dialog";
import { Toasts } from "../components/Toast";
import { TooltipProvider } from "../components/Tooltip";
import { InboxPage } from "../features/inbox";
import { MachinesPage } from "../features/machines";
import { useBrowserNotifications } from "../features/notifications";
import { SchedulesPage } from "../features/schedules";
import { SearchDialog } from "../features/search";
import { Sidebar } from "../features/sidebar";
import { UsagePage } from "../features/usage";
import { WelcomePage } from "../features/welcome";
import { useLocale } from "../i18n";
import { host, useStore } from "../state";
import { drawerOpen, narrow, openDialog } from "../state/layout";
import { theme } from "../state/preferences";
import { type Route, route } from "../state/router";
import styles from "./App.module.css";
import { Banners } from "./Banners";
import { ShortcutsDialog } from "./ShortcutsDialog";
import { SignIn } from "./SignIn";
import { SessionPage } from "./session/SessionPage";
import { SHORTCUTS, spell, useShortcuts } from "./shortcuts";
import { useStrings } from "./strings";
import { useMarkAsRead } from "./useMarkAsRead";
import { useReportViewing } from "./useReportViewing";

const SettingsPage = lazy(() => import("./settings/SettingsPage"));

export function App() {
  const signedOut = useStore(host.connection, ({ status }) => status === "unauthorized");
  useAppearance();
  return (
    <TooltipProvider delayDuration={500} disableHoverableContent>
      <Boundary>{signedOut ? <SignIn /> : <Shell />}</Boundary>
      <Toasts />
    </TooltipProvider>
  );
}

function Shell() {
  const current = useStore(route);
  useShortcuts();
  const sessionId = current.page === "session" ? current.sessionId : null;
  useMarkAsRead(sessionId);
  useReportViewing(sessionId);
  useBrowserNotifications();
  return (
    <div className={styles.shell}>
      <SidebarFrame />
      <main className={styles.main}>
        <Banners />
        <Boundary key={current.page === "session" ? `s/${current.sessionId}` : current.page}>
          <CurrentPage route={current} />
        </Boundary>
      </main>
      <OpenDialog />
    </div>
  );
}

function OpenDialog() {
  const name = useStore(openDialog);
  const close = () => openDialog.set(null);
  if (name === "search") return <SearchDialog onClose={close} />;
  return name === "shortcuts" && <ShortcutsDialog onClose={close} />;
}

function CurrentPage({ route }: { route: Route }) {
  switch (route.page) {
    case "session":
      return <SessionPage sessionId={route.sessionId} entry={route.entry} />;
    case "inbox":
      return <InboxPage />;
    case "schedules":
      return <SchedulesPage />;
    case "machines":
      return <MachinesPage />;
    case "usage":
      return <UsagePage />;
    case "settings":
      return <SettingsPage section={route.section} />;
    case "welcome":
      return <WelcomePage cwd={route.cwd} />;
  }
}

function closeDrawer() {
  drawerOpen.set(false);
}

function SidebarFrame() {
  const t = useStrings();
  const isNarrow = useStore(narrow);
  const open = useStore(drawerOpen);
  useEffect(() => route.subscribe(closeDrawer), []);
  const sidebar = (
    <Boundary>
      <Sidebar searchKeys={spell(SHORTCUTS.search)} />
    </Boundary>
  );
  if (!isNarrow) {
    return (
      <aside className={styles.sidebar} aria-label={t.sidebar}>
        {sidebar}
      </aside>
    );
  }
  return (
    open && (
      <Drawer title={t.sidebar} onClose={closeDrawer}>
        <div
          className={styles.drawerContent}
          // A link to the page that is already shown changes no route.
          onClickCapture={({ target }) =>
            (target as Element).closest("a") && setTimeout(closeDrawer)
          }
        >
          {sidebar}
        </div>
      </Drawer>
    )
  );
}

function useAppearance() {
  const chosen = useStore(theme);
  const locale = useLocale();
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = chosen;
    document.documentElement.lang = locale;
  }, [chosen, locale]);
}
