/** Which lines the sidebar shows. Shortcuts follow them even while the drawer is shut. */
import { useMemo } from "react";
import { host, useStore } from "../../state";
import { navigate, route, sessionIdIn } from "../../state/router";
import { Saved } from "../../state/saved";
import { Store } from "../../state/store";
import { type Folding, type Line, outline, SHOWN_AT_FIRST } from "./outline";

const MORE_AT_A_TIME = 50;

const openGroups = new Saved<Folding["open"]>("sidebar.groups", {});
const shownOfGroups = new Store<Folding["shown"]>({});

export function setOpen(group: string, open: boolean): void {
  openGroups.patch({ [group]: open });
}

export function showMore(group: string): void {
  shownOfGroups.patch({ [group]: (shownOfGroups.get()[group] ?? SHOWN_AT_FIRST) + MORE_AT_A_TIME });
}

export function useLines(current: string | undefined): Line[] {
  const sessions = useStore(host.list, (list) => list.sessions);
  const open = useStore(openGroups);
  const shown = useStore(shownOfGroups);
  return useMemo(
    () => outline(sessions, { open, shown }, current),
    [sessions, open, shown, current],
  );
}

export function stepThroughSessions(step: 1 | -1): void {
  const current = sessionIdIn(route.get());
  const folding = { open: openGroups.get(), shown: shownOfGroups.get() };
  const ids = outline(host.list.get().sessions, folding, current)
    .filter((line) => line.kind === "session")
    .map((line) => line.session.sessionId);
  const index = ids.indexOf(current ?? "");
  const sessionId = ids[index < 0 ? 0 : index + step];
  if (sessionId) navigate({ page: "session", sessionId });
}
