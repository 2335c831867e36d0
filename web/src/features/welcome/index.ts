import { lazy } from "react";

export { FolderPicker } from "./FolderPicker";
export { MachinePicker, useMachines } from "./MachinePicker";
export { RolePicker, useRoles } from "./RolePicker";

export const WelcomePage = lazy(() => import("./WelcomePage"));
