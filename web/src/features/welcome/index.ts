import { lazy } from "react";

export { FolderPicker } from "./FolderPicker";
export { MachinePicker, useMachines } from "./MachinePicker";

export const WelcomePage = lazy(() => import("./WelcomePage"));
