import type { Session } from "../../state/session";

/** In the session's header. */
export function IntegrationChips(_: { session: Session }) {
  return null;
}

/** Between the conversation and the composer. */
export function IntegrationNotices(_: { session: Session }) {
  return null;
}
