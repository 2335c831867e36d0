import { SquarePen, Trash2 } from "lucide-react";
import { useState } from "react";
import type { MachineFacts, MachineInfo, MachineReport, MachineState } from "../../api/types";
import { Badge, type Tone } from "../../components/Badge";
import { Button, IconButton, LinkButton } from "../../components/Button";
import { Card, Detail } from "../../components/Cards";
import { formatDuration } from "../../components/format";
import { Notice } from "../../components/Notice";
import { SessionLink } from "../../components/SessionLink";
import { undoably } from "../../components/undo";
import { useAction } from "../../components/useAction";
import { call, callUndoably } from "../../state";
import { hrefOf } from "../../state/router";
import { withMachine } from "../../state/summary";
import styles from "./machines.module.css";
import { useStrings } from "./strings";

const SESSIONS_AT_FIRST = 8;
const GIBIBYTE = 2 ** 30;
const TONES: Record<MachineState, Tone> = {
  idle: "neutral",
  connecting: "accent",
  connected: "success",
  unreachable: "danger",
};

interface MachineCardProps {
  machine: MachineInfo;
  /** Of its latest test. */
  report: MachineReport | null;
  disabled: boolean;
  onChanged(report: MachineReport | null): void;
}

export function MachineCard({ machine, report, disabled, onChanged }: MachineCardProps) {
  const t = useStrings();
  const testing = useAction();
  const removing = useAction();
  const { name, state, command, problem, facts, roundTripMs, sessions } = machine;
  const forgetReport = () => onChanged(null);
  const remove = () =>
    undoably(t.removed(name), () => callUndoably("machine.remove", { name }), forgetReport);

  async function test() {
    forgetReport();
    onChanged(await call("machine.test", { name }));
  }

  const controls = (
    <>
      <Button
        size="small"
        busy={testing.busy}
        disabled={disabled}
        onClick={() => testing.run(test)}
      >
        {t.test}
      </Button>
      <IconButton
        size="small"
        label={t.remove}
        icon={<Trash2 />}
        disabled={disabled || removing.busy}
        onClick={() => removing.run(remove)}
      />
    </>
  );
  const badge = <Badge tone={TONES[state]}>{t.states[state]}</Badge>;
  return (
    <Card title={name} badge={badge} controls={controls}>
      <Detail>
        <code>{command.join(" ")}</code>
      </Detail>
      {problem ? <Notice tone="danger">{problem}</Notice> : report && <Verdict report={report} />}
      {facts && <Gauges facts={facts} roundTripMs={roundTripMs} />}
      <div className={styles.foot}>
        <Sessions ids={sessions} />
        <LinkButton size="small" href={hrefOf({ page: "welcome", cwd: withMachine(name, "~") })}>
          <SquarePen />
          {t.newSession}
        </LinkButton>
      </div>
    </Card>
  );
}

function Verdict({ report: { warnings } }: { report: MachineReport }) {
  const t = useStrings();
  if (warnings.length === 0) return <Notice tone="success">{t.works}</Notice>;
  return warnings.map((warning) => (
    <Notice key={warning} tone="attention">
      {warning}
    </Notice>
  ));
}

function Gauges({ facts, roundTripMs }: { facts: MachineFacts; roundTripMs: number | null }) {
  const t = useStrings();
  const { load, cpus, memoryBytes, freeMemoryBytes, freeDiskBytes, system } = facts;
  const usedBytes = memoryBytes - freeMemoryBytes;
  return (
    <dl className={styles.gauges}>
      <Gauge name={t.load} text={t.loadOf(load.toFixed(1), cpus)} share={load / cpus} />
      <Gauge
        name={t.memory}
        text={t.memoryOf(gibibytes(usedBytes), gibibytes(memoryBytes))}
        share={usedBytes / memoryBytes}
      />
      <Gauge name={t.disk} text={t.free(gibibytes(freeDiskBytes))} />
      {roundTripMs !== null && <Gauge name={t.roundTrip} text={formatDuration(roundTripMs)} />}
      <Gauge name={t.system} text={system} />
    </dl>
  );
}

function Gauge({ name, text, share }: { name: string; text: string; share?: number }) {
  return (
    <div>
      <dt>{name}</dt>
      <dd>
        {text}
        {share !== undefined && (
          <span className={styles.bar} aria-hidden>
            <span style={{ width: `${100 * Math.min(share, 1)}%` }} />
          </span>
        )}
      </dd>
    </div>
  );
}

function Sessions({ ids }: { ids: string[] }) {
  const t = useStrings();
  const [showsAll, setShowsAll] = useState(false);
  const shown = showsAll ? ids : ids.slice(0, SESSIONS_AT_FIRST);
  return (
    <div className={styles.sessions}>
      <Detail>{t.atWork(ids.length)}</Detail>
      {shown.map((id) => (
        <SessionLink key={id} sessionId={id} />
      ))}
      {shown.length < ids.length && (
        <Button variant="ghost" size="small" onClick={() => setShowsAll(true)}>
          {t.showAll}
        </Button>
      )}
    </div>
  );
}

function gibibytes(bytes: number): string {
  return (bytes / GIBIBYTE).toFixed(1);
}
