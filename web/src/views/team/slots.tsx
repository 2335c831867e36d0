import type { Session } from "../../state/session";

/** In the session's header. */
export function TeamChips(_: { session: Session }) {
  return null;
}

/** Between the conversation and the composer. */
export function TeamNotices(_: { session: Session }) {
  return null;
}
