import { RotateCw } from "lucide-react";
import { useStore } from "../../../state";
import type { RetryRow } from "../../../state/rows";
import { useNow } from "../clock";
import { Fold } from "../Fold";
import { formatSeconds } from "../format";
import { Output } from "../Output";
import { useStrings } from "../strings";
import { useFold } from "../useFold";
import type { RowProps } from "./RowView";

export function Retry({ session, row }: RowProps<RetryRow>) {
  const t = useStrings();
  const { attempt, maxAttempts, cause } = row.data;
  const isLatest = useStore(session, ({ entries }) => entries.at(-1)?.seq === row.seq);
  return (
    <Fold
      {...useFold(session, row.key)}
      icon={<RotateCw />}
      title={t.attemptFailed(attempt, maxAttempts)}
      subject={cause}
      facts={isLatest && <Countdown row={row} />}
    >
      <Output text={cause} />
    </Fold>
  );
}

function Countdown({ row: { time, data } }: { row: RetryRow }) {
  const t = useStrings();
  // This device's clock may be behind the host's.
  const left = Math.min(data.delayMs, time + data.delayMs - useNow());
  return left > 0 ? t.retryingIn(formatSeconds(Math.ceil(left / 1_000))) : t.retrying;
}
