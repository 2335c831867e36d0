import { Host } from "./host";
import { useStore } from "./useStore";

/** The URL is relative to the page, so the app works at any path behind a proxy. */
export const API_ROOT = new URL("api/", document.baseURI).href;

export const host = new Host(API_ROOT);

export const { call, callUndoably, respond } = host.client;

/** False while the host is out of reach: disable whatever would need it. */
export function useOnline(): boolean {
  return useStore(host.connection, ({ status }) => status !== "lost");
}

/** The home folder of whoever runs the host, once it is known. */
export function useUserHome(): string | undefined {
  return useStore(host.connection, ({ description }) => description?.userHome);
}

export { useStore };
