import type { Session } from "../../state/session";
import { MountsChip } from "./mcp/MountsChip";
import { StartupNotice } from "./StartupNotice";

/** In the session's header. */
export function IntegrationChips({ session }: { session: Session }) {
  return <MountsChip session={session} />;
}

/** Between the conversation and the composer. */
export function IntegrationNotices({ session }: { session: Session }) {
  return <StartupNotice session={session} />;
}
