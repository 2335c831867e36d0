import { lazy } from "react";

export const WelcomePage = lazy(() => import("./WelcomePage"));
