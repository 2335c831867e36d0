import { lazy } from "react";

export { FolderPicker } from "./FolderPicker";

export const WelcomePage = lazy(() => import("./WelcomePage"));
