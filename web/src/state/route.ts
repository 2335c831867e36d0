export type Route =
  | { page: "welcome"; cwd?: string }
  | { page: "session"; sessionId: string; entry?: number }
  | { page: "inbox" }
  | { page: "usage" }
  | { page: "schedules" }
  | { page: "machines" }
  | { page: "settings"; section?: string };

export function parseRoute(hash: string): Route {
  const [path = "", query] = hash.replace(/^#\/?/, "").split("?");
  const [page, name] = path.split("/");
  const parameters = new URLSearchParams(query);
  if (page === "s" && name) {
    return {
      page: "session",
      sessionId: name,
      entry: Number(parameters.get("entry")) || undefined,
    };
  }
  if (page === "inbox" || page === "usage" || page === "schedules" || page === "machines") {
    return { page };
  }
  if (page === "settings") return { page, section: name || undefined };
  return { page: "welcome", cwd: parameters.get("cwd") ?? undefined };
}

export function hrefOf(route: Route): string {
  switch (route.page) {
    case "session":
      return `#/s/${route.sessionId}${route.entry ? `?entry=${route.entry}` : ""}`;
    case "inbox":
    case "usage":
    case "schedules":
    case "machines":
      return `#/${route.page}`;
    case "settings":
      return route.section ? `#/settings/${route.section}` : "#/settings";
    case "welcome":
      return route.cwd ? `#/?${new URLSearchParams({ cwd: route.cwd })}` : "#/";
  }
}
