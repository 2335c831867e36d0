import { lazyPart } from "../../components/lazyPart";
import { useStore } from "../../state";
import type { Session } from "../../state/session";

const GoalBar = lazyPart(() => import("./GoalBar"));

/** Between the conversation and the composer. */
export function GoalNotice({ session }: { session: Session }) {
  const hasGoal = useStore(session, ({ summary }) => Boolean(summary?.goal));
  return hasGoal && <GoalBar session={session} />;
}
