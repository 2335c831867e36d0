import { Store } from "./store";

const query = matchMedia("(max-width: 760px)");

/** Whether the sidebar is a drawer. Style sheets use the same width. */
export const narrow = new Store(query.matches);
query.addEventListener("change", () => narrow.set(query.matches));

export const drawerOpen = new Store(false);

/** The dialogs that can open over any page. */
export const openDialog = new Store<"search" | "shortcuts" | null>(null);

export function openSearch(): void {
  drawerOpen.set(false);
  openDialog.set("search");
}

export const tabVisible = new Store(!document.hidden);
document.addEventListener("visibilitychange", () => tabVisible.set(!document.hidden));
