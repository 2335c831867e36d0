import { Store } from "../../state/store";

export type Panel = { name: "developer" };

/** The panel beside the conversation. Any view may set it. */
export const openPanel = new Store<Panel | null>(null);
