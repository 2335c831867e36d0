import type { Ask } from "../api/types";

/** A session goes on working while a change to its settings waits for acceptance. */
export function holdsUpWork({ request }: Ask): boolean {
  return request.kind !== "approval" || request.action !== "accept";
}
