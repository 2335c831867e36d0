import { SquarePen, Trash2 } from "lucide-react";
import type { MachineInfo, MachineReport, MachineState, PoolInfo } from "../../api/types";
import { Badge, type Tone } from "../../components/Badge";
import { Button, IconButton, LinkButton } from "../../components/Button";
import { Card, Detail } from "../../components/Cards";
import { Notice } from "../../components/Notice";
import { undoably } from "../../components/undo";
import { useAction } from "../../components/useAction";
import { call, callUndoably } from "../../state";
import { hrefOf } from "../../state/router";
import { withMachine } from "../../state/summary";
import { MachineGauges, NodeGauges } from "./Gauges";
import styles from "./machines.module.css";
import { SessionList } from "./SessionList";
import { useStrings } from "./strings";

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
  const { name, state, command, problem, facts, roundTripMs, sessions, pool } = machine;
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
      <Detail>{pool ? t.poolAt(pool.address) : <code>{command.join(" ")}</code>}</Detail>
      {problem ? <Notice tone="danger">{problem}</Notice> : report && <Verdict report={report} />}
      {facts && <MachineGauges facts={facts} roundTripMs={roundTripMs} />}
      <div className={styles.foot}>
        <SessionList heading={t.atWork(sessions.length)} ids={pool?.nodes.length ? [] : sessions} />
        {!pool && (
          <LinkButton size="small" href={hrefOf({ page: "welcome", cwd: withMachine(name, "~") })}>
            <SquarePen />
            {t.newSession}
          </LinkButton>
        )}
      </div>
      {pool && <Nodes pool={pool} />}
    </Card>
  );
}

function Verdict({ report: { warnings, sandbox } }: { report: MachineReport }) {
  const t = useStrings();
  if (warnings.length === 0)
    return <Notice tone="success">{sandbox ? t.works : t.poolWorks}</Notice>;
  return warnings.map((warning) => (
    <Notice key={warning} tone="attention">
      {warning}
    </Notice>
  ));
}

function Nodes({ pool: { nodes, inLine } }: { pool: PoolInfo }) {
  const t = useStrings();
  return (
    <>
      {nodes.map((node) => (
        <section key={node.nodeId} className={styles.node} aria-label={node.name}>
          <h4>{node.name}</h4>
          <NodeGauges node={node} />
          <SessionList heading={t.seated(node.sessions.length)} ids={node.sessions} />
        </section>
      ))}
      {inLine.length > 0 && (
        <div className={styles.node}>
          <SessionList heading={t.inLine(inLine.length)} ids={inLine} />
        </div>
      )}
    </>
  );
}
