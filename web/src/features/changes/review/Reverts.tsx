/** Reverting, and the list from which a revert can be undone long after its toast has gone. */
import type { Comparison } from "../../../api/types";
import { Button } from "../../../components/Button";
import { ignoreRestOfDoubleClick } from "../../../components/doubleClick";
import { useAction } from "../../../components/useAction";
import { call, useOnline } from "../../../state";
import { keep, keptValue, useKept } from "../../../state/kept";
import styles from "./review.module.css";
import { useStrings } from "./strings";

const KEPT = 50;

interface Revert {
  revertId: string;
  path: string;
  isHunk: boolean;
}

interface RevertRequest {
  sessionId: string;
  compare: Comparison;
  path: string;
  movedFrom: string | null;
  version: string;
  hunk?: number;
}

const keyOf = (sessionId: string) => `reverts.${sessionId}`;
const revertsOf = (sessionId: string) => keptValue<Revert[]>(keyOf(sessionId)) ?? [];

/** Gives the function that undoes it. */
export async function revert(request: RevertRequest): Promise<() => Promise<void>> {
  const { sessionId, path, hunk } = request;
  const { revertId } = await call("review.revert", request);
  const made = { revertId, path, isHunk: hunk !== undefined };
  keep(keyOf(sessionId), [made, ...revertsOf(sessionId)].slice(0, KEPT));
  return () => undo(sessionId, revertId);
}

async function undo(sessionId: string, revertId: string): Promise<void> {
  await call("review.undoRevert", { sessionId, revertId });
  const others = revertsOf(sessionId).filter((each) => each.revertId !== revertId);
  keep(keyOf(sessionId), others);
}

export function Reverts({ sessionId, onUndone }: { sessionId: string; onUndone(): void }) {
  const t = useStrings();
  const online = useOnline();
  const { busy, run } = useAction();
  const [reverts] = useKept<Revert[]>(keyOf(sessionId), []);
  if (reverts.length === 0) return null;

  function undoOne(revertId: string) {
    ignoreRestOfDoubleClick();
    void run(() => undo(sessionId, revertId).then(onUndone));
  }

  return (
    <details className={styles.reverts}>
      <summary>{t.reverts(reverts.length)}</summary>
      {reverts.map(({ revertId, path, isHunk }) => (
        <p key={revertId}>
          <span>{t.reverted(path, isHunk)}</span>
          <Button size="small" disabled={!online || busy} onClick={() => undoOne(revertId)}>
            {t.undo}
          </Button>
        </p>
      ))}
    </details>
  );
}
