export { ArchivedNotice } from "./ArchivedNotice";
export { Sidebar } from "./Sidebar";
export { stepThroughSessions } from "./visibleLines";
