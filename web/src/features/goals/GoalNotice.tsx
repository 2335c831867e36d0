import { lazy, Suspense } from "react";
import { useStore } from "../../state";
import type { Session } from "../../state/session";

const GoalBar = lazy(() => import("./GoalBar"));

/** Between the conversation and the composer. */
export function GoalNotice({ session }: { session: Session }) {
  const hasGoal = useStore(session, ({ summary }) => Boolean(summary?.goal));
  return <Suspense>{hasGoal && <GoalBar session={session} />}</Suspense>;
}
