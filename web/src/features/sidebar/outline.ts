/** Lays the sessions out as the lines of the sidebar. */

import type { Summary } from "../../api/types";
import { baseName } from "../../components/paths";
import { lineageOf, machineOf, projectOf, withMachine } from "../../state/summary";

/** Groups that are not folders. A folder's group is its path, which has a slash. */
export const PINNED = "pinned";
export const ARCHIVED = "archived";

export const SHOWN_AT_FIRST = 8;

export type Line = { key: string } & (
  | { kind: "group"; group: string; name: string; open: boolean; asks: number }
  | { kind: "session"; session: Summary; depth: number; askedBelow: boolean }
  | { kind: "more"; group: string; hidden: number }
);

export interface Folding {
  /** By group. Only the archive starts closed. */
  open: Readonly<Record<string, boolean>>;
  /** How many families a group shows, where more were asked for. */
  shown: Readonly<Record<string, number>>;
}

interface Member {
  session: Summary;
  depth: number;
}

/** A session, followed by its descendants. */
type Family = Member[];

/** `sessions` come latest first. Neither `current` nor any at work hides behind "more". */
export function outline(sessions: readonly Summary[], folding: Folding, current?: string): Line[] {
  const standsOut = ({ session }: Member) =>
    session.sessionId === current || session.status !== "idle";
  const lines: Line[] = [];
  const groups = groupsOf(sessions);
  const aboveAsks = ancestorsOfAskers(sessions);
  const nameOf = namer(groups.map(([group]) => group));
  for (const [group, families] of groups) {
    const open = folding.open[group] ?? group !== ARCHIVED;
    const asks = families.flat().reduce((sum, { session }) => sum + session.asks.length, 0);
    lines.push({ kind: "group", key: `group ${group}`, group, name: nameOf(group), open, asks });
    if (!open) continue;
    const most = group === PINNED ? Infinity : (folding.shown[group] ?? SHOWN_AT_FIRST);
    const shown = families.filter((family, index) => index < most || family.some(standsOut));
    for (const member of shown.flat()) {
      const key = member.session.sessionId;
      lines.push({ kind: "session", key, ...member, askedBelow: aboveAsks.has(key) });
    }
    const hidden = families.length - shown.length;
    if (hidden > 0) lines.push({ kind: "more", key: `more ${group}`, group, hidden });
  }
  return lines;
}

function ancestorsOfAskers(sessions: readonly Summary[]): Set<string> {
  const askers = sessions.filter(({ asks, parentId }) => asks.length > 0 && parentId !== null);
  if (askers.length === 0) return new Set();
  const byId = new Map(sessions.map((session) => [session.sessionId, session]));
  const ancestors = askers.flatMap(({ sessionId }) => lineageOf(sessionId, byId).slice(1));
  return new Set(ancestors.map(({ sessionId }) => sessionId));
}

/** Pinned, then the folders by their latest session, then the archive. */
function groupsOf(sessions: readonly Summary[]): [string, Family[]][] {
  const byId = new Map(sessions.map((session) => [session.sessionId, session]));
  const roots = new Map<string, Summary[]>();
  const children = new Map<string, Summary[]>();
  for (const session of steadied(sessions)) {
    const parent = byId.get(session.parentId ?? "");
    if (parent && staysWith(parent, session)) add(children, parent.sessionId, session);
    else add(roots, groupOf(session), session);
  }

  function familyOf(session: Summary, depth: number): Family {
    const own = children.get(session.sessionId)?.sort((a, b) => a.createdAt - b.createdAt) ?? [];
    return [{ session, depth }, ...own.flatMap((child) => familyOf(child, depth + 1))];
  }

  const rank = (group: string) => Number(group === ARCHIVED) - Number(group === PINNED);
  return [...roots]
    .sort(([a], [b]) => rank(a) - rank(b))
    .map(([group, members]) => [group, members.map((root) => familyOf(root, 0))]);
}

/** Busy sessions come first, by age. Sorted by their latest message they would keep moving. */
function steadied(sessions: readonly Summary[]): Summary[] {
  const atWork = sessions.filter(({ status }) => status !== "idle");
  const idle = sessions.filter(({ status }) => status === "idle");
  return [...atWork.sort((a, b) => b.createdAt - a.createdAt), ...idle];
}

/** A folder goes by its machine and its last name, or its last two if another has the same. */
function namer(paths: string[]): (path: string) => string {
  const counts = new Map<string, number>();
  const short = (path: string) => withMachine(machineOf(path), baseName(path));
  const long = (path: string) =>
    withMachine(machineOf(path), path.slice(path.indexOf("/")).split("/").slice(-2).join("/"));
  for (const name of paths.map(short)) counts.set(name, (counts.get(name) ?? 0) + 1);
  return (path) => (counts.get(short(path)) === 1 ? short(path) : long(path));
}

function staysWith(parent: Summary, child: Summary): boolean {
  return child.archived ? parent.archived : !child.pinned;
}

function groupOf(session: Summary): string {
  if (session.archived) return ARCHIVED;
  return session.pinned ? PINNED : projectOf(session);
}

function add(lists: Map<string, Summary[]>, key: string, session: Summary): void {
  const list = lists.get(key);
  if (list) list.push(session);
  else lists.set(key, [session]);
}
