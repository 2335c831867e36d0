/** Whose servers are meant: a session's, or a folder's. */
export type Where = { sessionId: string } | { cwd: string };
