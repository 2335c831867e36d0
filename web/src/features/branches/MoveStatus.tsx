import { lazyPart } from "../../components/lazyPart";
import { useStore } from "../../state";
import type { Session } from "../../state/session";
import { moverOf } from "./mover";

const MoveNotice = lazyPart(() => import("./MoveNotice"));

/** Below the conversation: how a move to another branch is going, or how it went. */
export function MoveStatus({ session }: { session: Session }) {
  const phase = useStore(moverOf(session), (snapshot) => snapshot.phase);
  return phase && <MoveNotice session={session} phase={phase} />;
}
