import { host, useStore } from "../../state";
import { lineageOf } from "../../state/summary";
import { AskCard } from "../asks";

/** What a session's children, and theirs, are waiting to be told. */
export function DescendantAsks({ sessionId }: { sessionId: string }) {
  const { asks, byId } = useStore(host.list);
  return asks
    .filter((ask) => ask.sessionId !== sessionId)
    .filter((ask) => lineageOf(ask.sessionId, byId).some((one) => one.sessionId === sessionId))
    .map((ask) => <AskCard key={ask.askId} ask={ask} />);
}
