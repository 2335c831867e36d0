import { ChevronLeft, ScanSearch } from "lucide-react";
import { useMemo, useState } from "react";
import { Button } from "../../components/Button";
import type { PanelProps } from "../../components/definePanel";
import { plainName } from "../../components/describeCall";
import { EmptyState } from "../../components/EmptyState";
import { Figures } from "../../components/Figures";
import { formatDuration, formatTokens } from "../../components/format";
import { useAction } from "../../components/useAction";
import { useOnline, useStore } from "../../state";
import { openPanel } from "../../state/panel";
import type { Session } from "../../state/session";
import { useUsageFigures } from "../usage";
import styles from "./Inspector.module.css";
import { SentRequest } from "./SentRequest";
import { type Step, stepsOf } from "./steps";
import { useStrings } from "./strings";

const STEPS_AT_ONCE = 50;
const GLIMPSE = 120;

function inspect(entry?: number) {
  openPanel.set({ name: "inspector", entry });
}

/** The steps of the branch, newest first, or the one step that `entry` names. */
export default function Inspector({ session, entry }: PanelProps) {
  const t = useStrings();
  const entries = useStore(session, (snapshot) => snapshot.entries);
  const steps = useMemo(() => stepsOf(entries), [entries]);
  const chosen = steps.find(({ seq }) => seq === entry);
  if (chosen) return <StepDetail key={chosen.seq} session={session} step={chosen} />;
  if (steps.length === 0)
    return <EmptyState icon={<ScanSearch />} title={t.none} text={t.noneHint} />;
  return <StepList session={session} steps={steps} />;
}

function StepList({ session, steps }: { session: Session; steps: Step[] }) {
  const t = useStrings();
  const online = useOnline();
  const { busy, run } = useAction();
  const hasOlder = useStore(session, (snapshot) => snapshot.hasOlder);
  const [count, setCount] = useState(STEPS_AT_ONCE);
  const shown = steps.slice(-count).reverse();
  const longest = Math.max(1, ...shown.map(({ message }) => message.timing?.totalMs ?? 0));

  function showMore() {
    setCount(count + STEPS_AT_ONCE);
    if (steps.length <= count) void run(() => session.loadOlder());
  }

  return (
    <>
      <p className={styles.legend}>
        <span className={styles.waitingKey}>{t.firstToken}</span>
        <span className={styles.writingKey}>{t.writing}</span>
      </p>
      {shown.map((step) => (
        <StepLine key={step.seq} step={step} longest={longest} />
      ))}
      {(hasOlder || steps.length > count) && (
        <Button variant="ghost" size="small" busy={busy} disabled={!online} onClick={showMore}>
          {t.earlier}
        </Button>
      )}
    </>
  );
}

function StepLine({ step: { seq, message }, longest }: { step: Step; longest: number }) {
  const { blocks, timing, usage } = message;
  const said = blocks.flatMap((block) => (block.kind === "text" ? block.text : [])).join(" ");
  const called = blocks.flatMap((block) => (block.kind === "call" ? plainName(block.name) : []));
  const total = timing?.totalMs ?? 0;
  const waited = timing?.firstTokenMs ?? total;
  return (
    <button type="button" className={styles.step} onClick={() => inspect(seq)}>
      <span className={styles.gist}>{called.join(", ") || said.slice(0, GLIMPSE) || "…"}</span>
      <span className={styles.numbers}>
        {formatTokens(usage.inputTokens)} → {formatTokens(usage.outputTokens)}
        {timing && ` · ${formatDuration(total)}`}
      </span>
      <span className={styles.bar}>
        <span className={styles.waiting} style={{ width: `${(100 * waited) / longest}%` }} />
        <span
          className={styles.writing}
          style={{ width: `${(100 * (total - waited)) / longest}%` }}
        />
      </span>
    </button>
  );
}

function StepDetail({
  session,
  step: { seq, message, results },
}: {
  session: Session;
  step: Step;
}) {
  const t = useStrings();
  const { model, timing, usage } = message;
  const usageFigures = useUsageFigures(usage);
  return (
    <div className={styles.detail}>
      <Button
        autoFocus
        className={styles.back}
        variant="ghost"
        size="small"
        icon={<ChevronLeft />}
        onClick={() => inspect()}
      >
        {t.allSteps}
      </Button>
      <Figures figures={[[t.model, model], ...usageFigures]} />
      <h3>{t.timing}</h3>
      <Figures
        figures={[
          [t.firstToken, durationOf(timing?.firstTokenMs)],
          [t.wholeReply, durationOf(timing?.totalMs) ?? t.notMeasured],
          ...results.map(
            ({ name, durationMs }, index) =>
              [`${index + 1}. ${plainName(name)}`, durationOf(durationMs)] as const,
          ),
        ]}
      />
      <h3>{t.sent}</h3>
      <SentRequest sessionId={session.id} entry={seq} />
    </div>
  );
}

function durationOf(ms: number | null | undefined): string | null {
  return typeof ms === "number" ? formatDuration(ms) : null;
}
