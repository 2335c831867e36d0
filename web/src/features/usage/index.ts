export { UsageChip } from "./UsageChip";
export { useUsageFigures } from "./useUsageFigures";
