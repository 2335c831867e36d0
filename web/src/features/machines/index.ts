import { lazy } from "react";

export { useMachineLine } from "./useMachineLine";

export const MachinesPage = lazy(() => import("./MachinesPage"));
