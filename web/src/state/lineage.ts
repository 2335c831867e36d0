import type { Summary } from "../api/types";

/** The session, its parent, and so on up to its root. Imported sessions could form a ring. */
export function lineageOf(sessionId: string, byId: ReadonlyMap<string, Summary>): Summary[] {
  const lineage: Summary[] = [];
  let session = byId.get(sessionId);
  while (session && !lineage.includes(session)) {
    lineage.push(session);
    session = session.parentId === null ? undefined : byId.get(session.parentId);
  }
  return lineage;
}
