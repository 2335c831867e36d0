import { Inbox } from "lucide-react";
import { Page } from "../../app/Page";
import { hrefOf } from "../../app/router";
import { EmptyState } from "../../components/EmptyState";
import { host, useStore } from "../../state";
import { AskCard } from "../asks/AskCard";
import { useStrings } from "./strings";

export default function InboxPage() {
  const t = useStrings();
  const { loaded, asks, byId } = useStore(host.list);
  return (
    <Page title={t.title}>
      {loaded && asks.length === 0 && <EmptyState icon={<Inbox />} title={t.empty} />}
      {asks.map((ask) => (
        <div key={ask.askId}>
          <a href={hrefOf({ page: "session", sessionId: ask.sessionId })}>
            {byId.get(ask.sessionId)?.title || t.untitled}
          </a>
          <AskCard ask={ask} />
        </div>
      ))}
    </Page>
  );
}
