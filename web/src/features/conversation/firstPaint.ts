import { createContext } from "react";

/** True until a conversation has first been painted. Its rows leave out what can wait till then. */
export const BeforeFirstPaint = createContext(false);
