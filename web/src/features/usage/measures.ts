import type { UsageRow } from "../../api/types";
import { formatCost, formatShare, formatTokens } from "../../components/format";
import { usePageStrings } from "./pageStrings";

export type MeasureName = "cost" | "tokens" | "cacheHits";

/** One way to size a row's bar and to write its figure. */
export interface Measure {
  size(row: UsageRow): number;
  text(row: UsageRow): string;
}

export function useMeasures(): Record<MeasureName, Measure> {
  const t = usePageStrings();
  const tokens = ({ usage }: UsageRow) => usage.inputTokens + usage.outputTokens;
  return {
    cost: {
      size: ({ usage }) => usage.cost ?? 0,
      text({ usage: { cost }, unpricedTokens }) {
        if (unpricedTokens === 0) return formatCost(cost ?? 0);
        return cost === null ? t.unknown : t.partlyUnknown(formatCost(cost));
      },
    },
    tokens: { size: tokens, text: (row) => formatTokens(tokens(row)) },
    cacheHits: {
      size: ({ usage }) => usage.cacheReadTokens / Math.max(usage.inputTokens, 1),
      text: ({ usage }) => formatShare(usage.cacheReadTokens, usage.inputTokens),
    },
  };
}

/** The size of a row's bar, as a share of the largest one's. */
export function scaleOf(rows: UsageRow[], measure: Measure): (row: UsageRow) => string {
  const largest = Math.max(...rows.map(measure.size), Number.MIN_VALUE);
  return (row) => `${(100 * measure.size(row)) / largest}%`;
}
