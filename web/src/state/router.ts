import { hrefOf, parseRoute, type Route } from "./route";
import { Store } from "./store";

export const route = new Store(parseRoute(location.hash));

addEventListener("hashchange", () => route.set(parseRoute(location.hash)));

/** Prefer a link with `hrefOf` wherever the person clicks. */
export function navigate(to: Route, { replace = false } = {}): void {
  // The same address again is a new visit, for which the browser has no event.
  if (location.hash === hrefOf(to)) route.set(parseRoute(location.hash));
  else if (replace) location.replace(hrefOf(to));
  else location.assign(hrefOf(to));
}

export function sessionIdIn(shown: Route): string | undefined {
  return shown.page === "session" ? shown.sessionId : undefined;
}

export { hrefOf, type Route };
