import { Inbox, TriangleAlert } from "lucide-react";
import { EmptyState } from "../../components/EmptyState";
import { Page } from "../../components/Page";
import { Loading } from "../../components/Spinner";
import { host, useStore } from "../../state";
import { AskCard } from "../asks";
import { useStrings } from "./strings";

export default function InboxPage() {
  const t = useStrings();
  const count = useStore(host.list, ({ asks }) => asks.length);
  return (
    <Page title={t.title} detail={count > 0 && t.waiting(count)}>
      <Asks />
    </Page>
  );
}

/** Oldest first, so that a new ask never pushes aside the one about to be answered. */
function Asks() {
  const t = useStrings();
  const { loaded, error, asks } = useStore(host.list);
  if (!loaded && error)
    return <EmptyState icon={<TriangleAlert />} title={t.failed} text={error} />;
  if (!loaded) return <Loading />;
  if (asks.length === 0) return <EmptyState icon={<Inbox />} title={t.empty} text={t.purpose} />;
  return asks.map((ask) => <AskCard key={ask.askId} ask={ask} />);
}
