import { lazy } from "react";

export { UsageChip } from "./UsageChip";
export { useUsageFigures } from "./useUsageFigures";

export const UsagePage = lazy(() => import("./UsagePage"));
