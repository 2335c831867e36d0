import { Play, RotateCw } from "lucide-react";
import type { Summary } from "../../api/types";
import { ActionButton } from "../../components/ActionButton";
import { formatCost, formatTokens } from "../../components/format";
import { useWaitStrings } from "../../components/waitStrings";
import { call } from "../../state";
import { useStrings } from "./strings";
import styles from "./Team.module.css";
import { STATES, stateOf } from "./tree";

/** The size of a team, what it has spent, and how many of it are in each state. */
export function Overview({ sessions }: { sessions: Summary[] }) {
  const t = useStrings();
  const states = sessions.map(stateOf);
  const counts = STATES.map((state) => ({
    state,
    count: states.filter((one) => one === state).length,
  })).filter(({ count }) => count > 0);
  const usages = sessions.map(({ usage }) => usage);
  const tokens = usages.reduce((sum, one) => sum + one.inputTokens + one.outputTokens, 0);
  const cost = usages.reduce((sum, one) => sum + (one.cost ?? 0), 0);
  return (
    <div className={styles.overview}>
      <p className={styles.totals}>
        <strong>{t.size(sessions.length)}</strong>
        <span>
          <span className="visually-hidden">{t.total} </span>
          {t.tokens(formatTokens(tokens))}
          {usages.some((one) => one.cost !== null) && ` · ${formatCost(cost)}`}
        </span>
      </p>
      <div className={styles.meter} aria-hidden>
        {counts.map(({ state, count }) => (
          <span key={state} data-state={state} style={{ flexGrow: count }} />
        ))}
      </div>
      <p className={styles.legend}>
        {counts.map(({ state, count }) => (
          <span key={state} data-state={state}>
            {t.states[state]} <b>{count}</b>
          </span>
        ))}
      </p>
      <RetryDelayed sessions={sessions} />
      <ResumeFailed sessions={sessions} />
    </div>
  );
}

/** `sessions` begins with the root, and a retry there reaches all of its team. */
function RetryDelayed({ sessions }: { sessions: Summary[] }) {
  const t = useWaitStrings();
  const sessionId = sessions[0]?.sessionId;
  if (!sessionId || !sessions.some(({ wait }) => wait?.retryAt)) return null;
  return (
    <ActionButton
      size="small"
      icon={<RotateCw />}
      action={() => call("session.retryNow", { sessionId })}
    >
      {t.retryNow}
    </ActionButton>
  );
}

/** `sessions` begins with the root. Resuming that first puts the others under one budget. */
function ResumeFailed({ sessions }: { sessions: Summary[] }) {
  const t = useStrings();
  const failed = sessions.filter((session) => stateOf(session) === "failed");
  if (failed.length < 2) return null;

  async function resume() {
    for (const { sessionId } of new Set([...sessions.slice(0, 1), ...failed])) {
      await call("session.resume", { sessionId });
    }
  }

  return (
    <ActionButton size="small" icon={<Play />} action={resume}>
      {t.resumeFailed(failed.length)}
    </ActionButton>
  );
}
