import type { Usage } from "../../api/types";
import { formatCost, formatShare } from "../../components/format";
import { useLocale } from "../../i18n";
import { useStrings } from "./strings";

/** A usage as `Figures` takes it. */
export function useUsageFigures(usage: Usage): [string, string | null][] {
  const t = useStrings();
  const locale = useLocale();
  const { inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, cost } = usage;
  const hits = formatShare(cacheReadTokens, inputTokens);
  return [
    [t.input, inputTokens.toLocaleString(locale)],
    [t.cacheRead, `${cacheReadTokens.toLocaleString(locale)} (${hits})`],
    [t.cacheWrite, cacheWriteTokens > 0 ? cacheWriteTokens.toLocaleString(locale) : null],
    [t.output, outputTokens.toLocaleString(locale)],
    [t.cost, cost === null ? t.noPrice : formatCost(cost)],
  ];
}
