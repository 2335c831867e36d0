export { StartupNotice } from "./StartupNotice";
