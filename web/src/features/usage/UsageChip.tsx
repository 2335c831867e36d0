import type { Summary } from "../../api/types";
import { Button } from "../../components/Button";
import { classes } from "../../components/classes";
import { Figures } from "../../components/Figures";
import { formatCost, formatShare, formatTokens } from "../../components/format";
import { Popover } from "../../components/Popover";
import { host, useStore } from "../../state";
import { useStrings } from "./strings";
import { usageWithChildren } from "./total";
import styles from "./UsageChip.module.css";
import { useUsageFigures } from "./useUsageFigures";

const NEARLY_FULL = 0.85;

/** How full the context is and what the session has cost, children included. It opens to details. */
export function UsageChip({ summary }: { summary: Summary }) {
  const t = useStrings();
  const { usage, contextTokens, contextWindow } = summary;
  const withChildren = usageWithChildren(summary, useStore(host.list));
  const total = withChildren ?? usage;
  const ownFigures = useUsageFigures(usage);
  const totalFigures = useUsageFigures(total);
  if (total.inputTokens + total.outputTokens + contextTokens === 0) return null;
  const used = formatTokens(contextTokens);
  const context = contextWindow ? t.outOf(used, formatTokens(contextWindow)) : used;
  const trigger = (
    <Button variant="ghost" size="small" className={styles.chip}>
      <span className="visually-hidden">{t.usage}</span>
      {contextWindow ? <Ring share={contextTokens / contextWindow} /> : null}
      {contextWindow ? formatShare(contextTokens, contextWindow) : t.tokens(used)}
      <span className={styles.more}>
        {usage.cacheReadTokens > 0 &&
          ` · ${t.cached(formatShare(usage.cacheReadTokens, usage.inputTokens))}`}
        {total.cost !== null && ` · ${formatCost(total.cost)}`}
      </span>
    </Button>
  );
  return (
    <Popover trigger={trigger} label={t.usage} align="end" className={styles.details}>
      <Figures figures={[[t.context, context]]} />
      <h2>{t.wholeSession}</h2>
      <Figures figures={ownFigures} />
      {withChildren && (
        <>
          <h2>{t.withChildren}</h2>
          <Figures figures={totalFigures} />
        </>
      )}
    </Popover>
  );
}

function Ring({ share }: { share: number }) {
  return (
    <svg
      className={classes(styles.ring, share >= NEARLY_FULL && styles.full)}
      viewBox="0 0 16 16"
      aria-hidden="true"
    >
      <circle cx="8" cy="8" r="6.5" />
      <circle cx="8" cy="8" r="6.5" pathLength="1" strokeDasharray={`${share} 1`} />
    </svg>
  );
}
