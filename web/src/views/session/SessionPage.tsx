import { Braces, SearchX, TriangleAlert } from "lucide-react";
import { useMemo } from "react";
import { PageHeader } from "../../app/Page";
import { Boundary } from "../../components/Boundary";
import { Button, IconButton } from "../../components/Button";
import { EmptyState } from "../../components/EmptyState";
import { Loading } from "../../components/Spinner";
import { host, useStore } from "../../state";
import type { Session } from "../../state/session";
import { Composer } from "../composer/Composer";
import { Conversation } from "../conversation/Conversation";
import { openPanel } from "./panel";
import styles from "./SessionPage.module.css";
import { SidePanel } from "./SidePanel";
import { useStrings } from "./strings";

export function SessionPage({ sessionId, entry }: { sessionId: string; entry?: number }) {
  const t = useStrings();
  const session = useMemo(() => host.open(sessionId), [sessionId]);
  const summary = useStore(host.list, ({ byId }) => byId.get(sessionId));
  return (
    <div className={styles.page}>
      <div className={styles.thread}>
        <PageHeader
          title={summary?.title || t.untitled}
          detail={summary?.cwd}
          actions={
            <IconButton
              label={t.developer}
              icon={<Braces />}
              onClick={() => openPanel.set({ name: "developer" })}
            />
          }
        />
        <Thread session={session} entry={entry} />
      </div>
      <SidePanel />
    </div>
  );
}

function Thread({ session, entry }: { session: Session; entry?: number }) {
  const t = useStrings();
  const phase = useStore(session, (snapshot) => snapshot.phase);
  const error = useStore(session, (snapshot) => snapshot.error);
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
            <Conversation session={session} entry={entry} />
          </Boundary>
          <Composer session={session} />
        </>
      );
  }
}
