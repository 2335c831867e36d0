import { host } from "../../state";
import { projectOf } from "../../state/summary";

/** Those in which the person has started sessions, the latest first. */
export function recentFolders(): string[] {
  const own = host.list.get().sessions.filter(({ parentId }) => parentId === null);
  return [...new Set(own.map(projectOf))];
}
