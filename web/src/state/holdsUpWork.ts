import type { Ask } from "../api/types";

/** A session goes on working while changed settings, or a command's connection, wait for a person. */
export function holdsUpWork({ request }: Ask): boolean {
  return request.kind !== "approval" || !["accept", "connect"].includes(request.action);
}
