import { Saved } from "../../state/saved";
import { NATIVE_AGENT } from "./names";

/** The agent of the new sessions that are started in this browser. */
export const chosenAgent = new Saved<string>("agent", NATIVE_AGENT);
