import { Clock, RotateCw, Square } from "lucide-react";
import type { Wait } from "../../api/types";
import { Button, LinkButton } from "../../components/Button";
import { useNow } from "../../components/clock";
import { formatSeconds } from "../../components/format";
import { useAction } from "../../components/useAction";
import { formatClock, useWaitStrings } from "../../components/waitStrings";
import { call, useOnline } from "../../state";
import { hrefOf } from "../../state/router";
import styles from "./rows/TurnEnd.module.css";

const LONGEST_COUNTDOWN_MS = 600_000;

interface WaitCardProps {
  sessionId: string;
  wait: Wait;
  /** A stop cannot reach a machine whose link is cut, so the wait outlasts it. */
  stopped: boolean;
}

/** What a session waits for at its provider or its machine, until when, and the ways to end that. */
export default function WaitCard({ sessionId, wait, stopped }: WaitCardProps) {
  const t = useWaitStrings();
  const online = useOnline();
  const { busy, run } = useAction();
  const isInLine = wait.reason === "queue";
  const isForMachine = wait.reason === "machine";
  const isStopping = isForMachine && stopped;
  const machineAdvice = isStopping ? t.stopsLater : t.goesOn;
  const hasDeadline = !isInLine && !isStopping && wait.reason !== "bad-reply";
  const act = (method: "session.retryNow" | "session.cancel") =>
    run(() => call(method, { sessionId }));
  return (
    <section className={styles.card} aria-label={t.reasons[wait.reason](wait.model)}>
      <Clock />
      <div className={styles.text}>
        <strong role="status">{t.reasons[wait.reason](wait.model)}</strong>
        <p>{isInLine ? t.inLine : wait.cause}</p>
        {wait.retryAt && (
          <p>
            <NextAttempt at={wait.retryAt} />
          </p>
        )}
        <p className={styles.advice}>
          {hasDeadline && `${t.until(formatClock(wait.until))} `}
          {isForMachine ? machineAdvice : t.otherModel}
        </p>
        <div className={styles.actions}>
          <Button
            size="small"
            icon={<RotateCw />}
            disabled={busy || !online}
            onClick={() => act("session.retryNow")}
          >
            {t.retryNow}
          </Button>
          <Button
            size="small"
            icon={<Square />}
            disabled={busy || !online || isStopping}
            onClick={() => act("session.cancel")}
          >
            {isForMachine ? t.stopTurn : t.stopWaiting}
          </Button>
          {isForMachine && (
            <LinkButton size="small" variant="ghost" href={hrefOf({ page: "machines" })}>
              {t.machines}
            </LinkButton>
          )}
        </div>
      </div>
    </section>
  );
}

function NextAttempt({ at }: { at: number }) {
  const t = useWaitStrings();
  const left = at - useNow();
  if (left > LONGEST_COUNTDOWN_MS) return t.nextAt(formatClock(at));
  return left > 0 ? t.nextIn(formatSeconds(Math.ceil(left / 1_000))) : t.trying;
}
