import { lazy } from "react";

export { FolderPicker } from "./FolderPicker";
export { MachinePicker } from "./MachinePicker";

export const WelcomePage = lazy(() => import("./WelcomePage"));
