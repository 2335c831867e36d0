import { hrefOf, parseRoute, type Route } from "../state/route";
import { Store } from "../state/store";

export const route = new Store(parseRoute(location.hash));

addEventListener("hashchange", () => route.set(parseRoute(location.hash)));

/** Prefer a link with `hrefOf` wherever the person clicks. */
export function navigate(to: Route, { replace = false } = {}): void {
  if (replace) location.replace(hrefOf(to));
  else location.assign(hrefOf(to));
}

export { hrefOf, type Route };
