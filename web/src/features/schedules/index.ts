import { lazy } from "react";

export const SchedulesPage = lazy(() => import("./SchedulesPage"));
