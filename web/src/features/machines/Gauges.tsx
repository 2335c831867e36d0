import type { MachineFacts, PoolNode } from "../../api/types";
import { formatDuration } from "../../components/format";
import styles from "./machines.module.css";
import { useStrings } from "./strings";

const GIBIBYTE = 2 ** 30;

export function MachineGauges({
  facts,
  roundTripMs,
}: {
  facts: MachineFacts;
  roundTripMs: number | null;
}) {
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

/** What the cluster has promised to sessions, which need not be what they use. */
export function NodeGauges({ node: { total, free } }: { node: PoolNode }) {
  const t = useStrings();
  const gauge = (kind: "cpus" | "memory" | "gpus") => {
    const taken = total[kind] - free[kind];
    const text = t.takenOf(rounded(taken), rounded(total[kind]));
    return (
      total[kind] > 0 && <Gauge name={t.resources[kind]} text={text} share={taken / total[kind]} />
    );
  };
  return (
    <dl className={styles.gauges}>
      {gauge("cpus")}
      {gauge("memory")}
      {gauge("gpus")}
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

function gibibytes(bytes: number): string {
  return (bytes / GIBIBYTE).toFixed(1);
}

function rounded(amount: number): number {
  return Number(amount.toFixed(1));
}
