import { FoldVertical } from "lucide-react";
import { Fold } from "../../../components/Fold";
import { formatTokens } from "../../../components/format";
import { Markdown } from "../../../components/markdown/Markdown";
import type { SummaryRow } from "../../../state/rows";
import type { RowProps } from "../../../state/session";
import { useStrings } from "../strings";
import { useFold } from "../viewMemory";
import styles from "./rows.module.css";

/** The line above which the model no longer sees the messages themselves. */
export function ContextSummary({ session, row }: RowProps<SummaryRow>) {
  const t = useStrings();
  const { text, tokensBefore, contextTokens } = row.data;
  const sizes =
    tokensBefore > 0 && t.shrank(formatTokens(tokensBefore), formatTokens(contextTokens));
  return (
    <div className={styles.summary}>
      <Fold
        {...useFold(session, row.key)}
        icon={<FoldVertical />}
        title={t.compacted}
        subject={sizes}
      >
        <p className={styles.remark}>{t.originalsStay}</p>
        <Markdown text={text} />
      </Fold>
    </div>
  );
}
