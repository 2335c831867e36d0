import { CircleAlert, CirclePause, CircleStop, RotateCw } from "lucide-react";
import { ActionButton } from "../../../components/ActionButton";
import { LinkButton } from "../../../components/Button";
import { classes } from "../../../components/classes";
import { useHostText } from "../../../i18n/hostText";
import { call, useStore } from "../../../state";
import { hrefOf } from "../../../state/router";
import type { TurnEndRow } from "../../../state/rows";
import type { RowProps, Session } from "../../../state/session";
import { NATIVE_AGENT } from "../../agents";
import { useStrings } from "../strings";
import styles from "./TurnEnd.module.css";

/** Why a turn ended early and, while it is the latest, how to get it going again. */
export function TurnEnd({ session, row }: RowProps<TurnEndRow>) {
  const t = useStrings();
  const translate = useHostText();
  const { outcome, error } = row.data;
  const isLatest = useStore(
    session,
    ({ entries, summary }) =>
      summary?.status !== "running" &&
      entries.findLast(({ type }) => type === "turn/end")?.seq === row.seq,
  );
  const isNative = useStore(session, ({ summary }) => summary?.agent === NATIVE_AGENT);
  if (outcome !== "failed" && outcome !== "limit" && outcome !== "interrupted") {
    return (
      <p className={styles.stopped}>
        <CircleStop />
        {t.stopped}
      </p>
    );
  }
  const failed = outcome === "failed";
  const needsSetup = error?.kind === "setup";
  const advice = needsSetup && !isNative ? t.agentSetupAdvice : error && t.advice[error.kind];
  const section = isNative ? "providers" : "agents";
  return (
    <div
      className={classes(styles.card, failed && styles.failed)}
      role={isLatest ? "alert" : undefined}
    >
      {failed ? <CircleAlert /> : <CirclePause />}
      <div className={styles.text}>
        <strong>{t.outcome[outcome]}</strong>
        {error && <p>{translate(error.message)}</p>}
        {isLatest && failed && advice && <p className={styles.advice}>{advice}</p>}
        {isLatest && (
          <div className={styles.actions}>
            <ResumeButton session={session} label={failed ? t.retry : t.carryOn} />
            {needsSetup && (
              <LinkButton size="small" href={hrefOf({ page: "settings", section })}>
                {t.openSettings}
              </LinkButton>
            )}
          </div>
        )}
      </div>
    </div>
  );
}

export function ResumeButton({ session, label }: { session: Session; label: string }) {
  return (
    <ActionButton
      size="small"
      icon={<RotateCw />}
      action={() => call("session.resume", { sessionId: session.id })}
    >
      {label}
    </ActionButton>
  );
}
