import { RotateCw } from "lucide-react";
import { Fold } from "../../../components/Fold";
import { Output } from "../../../components/Output";
import { useHostText } from "../../../i18n/hostText";
import type { RetryRow } from "../../../state/rows";
import type { RowProps } from "../../../state/session";
import { useStrings } from "../strings";
import { useFold } from "../viewMemory";

/** An attempt that has failed. While the session waits for the next, `WaitCard` says how long. */
export function Retry({ session, row }: RowProps<RetryRow>) {
  const t = useStrings();
  const translate = useHostText();
  const { attempt, maxAttempts, until, cause } = row.data;
  return (
    <Fold
      {...useFold(session, row.key)}
      icon={<RotateCw />}
      title={t.attemptFailed(until ? `${attempt}` : t.outOf(attempt, maxAttempts))}
      subject={translate(cause)}
    >
      <Output text={cause} />
    </Fold>
  );
}
