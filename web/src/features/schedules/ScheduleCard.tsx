import { Pause, Pencil, Play, Trash2 } from "lucide-react";
import { useState } from "react";
import type { Schedule, ScheduledRun } from "../../api/types";
import { Badge, type Tone } from "../../components/Badge";
import { Button, IconButton } from "../../components/Button";
import { formatCost } from "../../components/format";
import { shortPath } from "../../components/paths";
import { SessionLink } from "../../components/SessionLink";
import { undoably } from "../../components/undo";
import { useAction } from "../../components/useAction";
import { useHostText } from "../../i18n/hostText";
import { call, callUndoably, useUserHome } from "../../state";
import { hrefOf } from "../../state/router";
import styles from "./schedules.module.css";
import { useStrings } from "./strings";
import { useMoments } from "./useMoments";

const RUNS_AT_FIRST = 3;
const TONES: Record<string, Tone> = {
  running: "accent",
  completed: "success",
  failed: "danger",
  limit: "attention",
};

interface ScheduleCardProps {
  schedule: Schedule;
  disabled: boolean;
  onEdit(): void;
  onChanged(): void;
}

export function ScheduleCard({ schedule, disabled, onEdit, onChanged }: ScheduleCardProps) {
  const t = useStrings();
  const { busy, run } = useAction();
  const { scheduleId, title, paused, nextTimes, runs, work } = schedule;
  const change = (request: () => Promise<unknown>) => run(() => request().then(onChanged));
  const remove = () =>
    undoably(t.removed(title), () => callUndoably("schedule.remove", { scheduleId }), onChanged);
  const isDone = !paused && nextTimes.length === 0;
  const button = { size: "small", disabled: disabled || busy } as const;
  return (
    <article className={styles.card} aria-label={title}>
      <header>
        <h2>{title}</h2>
        {paused && <Badge tone="attention">{t.paused}</Badge>}
        {isDone && <Badge>{t.done}</Badge>}
        {schedule.byAgent && <Badge>{t.byAgent}</Badge>}
        <div className={styles.actions}>
          <Button
            size="small"
            disabled={button.disabled || runs[0]?.outcome === null}
            onClick={() => change(() => call("schedule.run", { scheduleId }))}
          >
            {t.runNow}
          </Button>
          {!isDone && (
            <IconButton
              {...button}
              label={paused ? t.resume : t.pause}
              icon={paused ? <Play /> : <Pause />}
              onClick={() => change(() => call("schedule.update", { scheduleId, paused: !paused }))}
            />
          )}
          <IconButton {...button} label={t.edit} icon={<Pencil />} onClick={onEdit} />
          <IconButton {...button} label={t.remove} icon={<Trash2 />} onClick={() => run(remove)} />
        </div>
      </header>
      {work.text !== title && <p className={styles.text}>{work.text}</p>}
      <Terms schedule={schedule} />
      <dl>
        {nextTimes.length > 0 && <NextTimes times={nextTimes} />}
        {runs.length > 0 && <Runs runs={runs} />}
      </dl>
    </article>
  );
}

function Terms({ schedule }: { schedule: Schedule }) {
  const t = useStrings();
  const { work, cron, timezone, cwd, machine, sessionId, worktree, maxCost } = schedule;
  const home = useUserHome();
  const presets: Record<string, string> = t.presets;
  const terms = [
    t.kinds[work.kind],
    cron ? `${presets[cron] ?? cron} (${timezone})` : t.once,
    t.upTo(formatCost(maxCost)),
    machine ? `${machine}:${cwd}` : shortPath(cwd, home),
    worktree && !sessionId && t.inWorktree,
  ];
  return (
    <p className={styles.terms}>
      {terms.filter(Boolean).join(" · ")}
      {sessionId && (
        <>
          {" · "}
          <SessionLink sessionId={sessionId} />
        </>
      )}
    </p>
  );
}

function NextTimes({ times }: { times: number[] }) {
  const t = useStrings();
  const moment = useMoments();
  return (
    <>
      <dt>{t.next}</dt>
      <dd>{times.map((time) => (time < Date.now() ? t.waiting : moment(time))).join(" · ")}</dd>
    </>
  );
}

function Runs({ runs }: { runs: ScheduledRun[] }) {
  const t = useStrings();
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? runs : runs.slice(0, RUNS_AT_FIRST);
  return (
    <>
      <dt>{t.runs}</dt>
      <dd>
        {shown.map((run) => (
          <Run key={run.number} run={run} />
        ))}
        {shown.length < runs.length && (
          <Button variant="ghost" size="small" onClick={() => setShowsAll(true)}>
            {t.allRuns(runs.length)}
          </Button>
        )}
      </dd>
    </>
  );
}

function Run({ run }: { run: ScheduledRun }) {
  const t = useStrings();
  const moment = useMoments();
  const translate = useHostText();
  const { sessionId, cost, error } = run;
  const outcome = run.outcome ?? "running";
  return (
    <div className={styles.run}>
      {moment(run.startedAt)}
      <Badge tone={TONES[outcome]}>{t.outcomes[outcome]}</Badge>
      {cost !== null && <span>{formatCost(cost)}</span>}
      {sessionId && <a href={hrefOf({ page: "session", sessionId })}>{t.open}</a>}
      {error && <p>{translate(error)}</p>}
    </div>
  );
}
