import { SearchX, TriangleAlert } from "lucide-react";
import { useMemo } from "react";
import { Boundary } from "../../components/Boundary";
import { Button } from "../../components/Button";
import { EmptyState } from "../../components/EmptyState";
import { Loading } from "../../components/Spinner";
import { Composer, OutsideAgentFooter } from "../../features/composer";
import { Conversation } from "../../features/conversation";
import { SessionFiles } from "../../features/files";
import { GoalNotice } from "../../features/goals";
import { ArchivedNotice } from "../../features/sidebar";
import { StartupNotice } from "../../features/startup";
import { Todos } from "../../features/todos";
import { host, useStore } from "../../state";
import type { Session } from "../../state/session";
import { SessionHeader } from "./SessionHeader";
import styles from "./SessionPage.module.css";
import { SidePanel } from "./SidePanel";
import { useStrings } from "./strings";

export function SessionPage({ sessionId, entry }: { sessionId: string; entry?: number }) {
  const session = useMemo(() => host.open(sessionId), [sessionId]);
  return (
    <div className={styles.page}>
      <div className={styles.thread}>
        <SessionHeader session={session} />
        <Thread session={session} entry={entry} />
      </div>
      <SidePanel session={session} />
    </div>
  );
}

function Thread({ session, entry }: { session: Session; entry?: number }) {
  const t = useStrings();
  const phase = useStore(session, (snapshot) => snapshot.phase);
  const error = useStore(session, (snapshot) => snapshot.error);
  const isOutside = useStore(session, ({ summary }) => summary?.agent === "outside");
  switch (phase) {
    case "loading":
      return <Loading />;
    case "missing":
      return <EmptyState icon={<SearchX />} title={t.missing} />;
    case "failed":
      return (
        <EmptyState icon={<TriangleAlert />} title={t.failed} text={error}>
          <Button onClick={() => session.loader.ensure()}>{t.retry}</Button>
        </EmptyState>
      );
    case "ready":
      return (
        <>
          <Boundary>
            <SessionFiles sessionId={session.id}>
              <Conversation session={session} entry={entry} />
            </SessionFiles>
          </Boundary>
          <ArchivedNotice sessionId={session.id} />
          <StartupNotice session={session} />
          <GoalNotice session={session} />
          <Todos session={session} />
          {isOutside ? <OutsideAgentFooter session={session} /> : <Composer session={session} />}
        </>
      );
  }
}
