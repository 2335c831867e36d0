import type { ProviderInfo } from "../../api/types";
import { call } from "../../state";

/** Whether it has a key, or is a server without one that the person has set up. */
export function isSetUp({ key, configured }: ProviderInfo): boolean {
  return key === "not-needed" ? configured : key !== "missing";
}

/** Reads the host's settings, and contacts no provider. */
export async function listProviders(): Promise<ProviderInfo[]> {
  return (await call("provider.list", {})).providers;
}
