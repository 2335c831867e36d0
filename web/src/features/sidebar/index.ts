export { Sidebar } from "./Sidebar";
export { stepThroughSessions } from "./visibleLines";
