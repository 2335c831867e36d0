import { Pencil, Play, Target, X } from "lucide-react";
import { useEffect } from "react";
import { Badge, type Tone } from "../../components/Badge";
import { IconButton } from "../../components/Button";
import { undoably } from "../../components/undo";
import { useAction } from "../../components/useAction";
import { call, callUndoably, useOnline, useStore } from "../../state";
import { openPanel } from "../../state/panel";
import { SavedMap } from "../../state/saved";
import type { Session } from "../../state/session";
import styles from "./Goal.module.css";
import { useStrings } from "./strings";

const TONES = {
  active: "accent",
  paused: "neutral",
  met: "success",
  blocked: "attention",
  limit: "attention",
  failed: "danger",
  dropped: "neutral",
} satisfies Record<string, Tone>;

/** By session, the ended goal that was put away, as JSON. */
const dismissed = new SavedMap<string>("goals.dismissed");

export default function GoalBar({ session }: { session: Session }) {
  const t = useStrings();
  const sessionId = session.id;
  const online = useOnline();
  const { busy, run } = useAction();
  const goal = useStore(session, ({ summary }) => summary?.goal);
  const stopped = useStore(session, ({ summary }) => summary?.stopped);
  const putAway = useStore(dismissed, (all) => all.get(sessionId));
  const active = goal?.state === "active";
  useEffect(() => {
    if (active) dismissed.put(sessionId, null);
  }, [active, sessionId]);
  if (!goal || putAway === JSON.stringify(goal)) return null;
  const state = active && stopped ? "paused" : goal.state;
  const disabled = !online || busy;
  return (
    <section className={styles.bar} aria-label={t.goal}>
      <Target />
      <div className={styles.about}>
        <p className={styles.text}>{goal.text}</p>
        <p className={styles.facts}>
          <span role="status">
            <Badge tone={TONES[state]}>{t.states[state]}</Badge>
          </span>
          <span>{t.turns(goal.turns, goal.maxTurns)}</span>
          {goal.check && (
            <span className={styles.check} title={goal.check}>
              {t.until} <code>{goal.check}</code>
            </span>
          )}
        </p>
        {goal.reason && <p className={styles.reason}>{goal.reason}</p>}
      </div>
      {state === "paused" && (
        <IconButton
          size="small"
          label={t.resume}
          icon={<Play />}
          disabled={disabled}
          onClick={() => run(() => call("session.resume", { sessionId }))}
        />
      )}
      <IconButton
        size="small"
        label={t.change}
        icon={<Pencil />}
        onClick={() => openPanel.set({ name: "goal" })}
      />
      <IconButton
        size="small"
        label={active ? t.drop : t.dismiss}
        icon={<X />}
        disabled={active && disabled}
        onClick={() =>
          active
            ? run(() => undoably(t.dropped, () => callUndoably("goal.drop", { sessionId })))
            : dismissed.put(sessionId, JSON.stringify(goal))
        }
      />
    </section>
  );
}
