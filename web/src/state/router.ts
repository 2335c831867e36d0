import { hrefOf, parseRoute, type Route } from "./route";
import { Store } from "./store";

export const route = new Store(parseRoute(location.hash));

addEventListener("hashchange", () => route.set(parseRoute(location.hash)));

/** Prefer a link with `hrefOf` wherever the person clicks. */
export function navigate(to: Route, { replace = false } = {}): void {
  if (replace) location.replace(hrefOf(to));
  else location.assign(hrefOf(to));
}

export function sessionIdIn(shown: Route): string | undefined {
  return shown.page === "session" ? shown.sessionId : undefined;
}

export { hrefOf, type Route };
