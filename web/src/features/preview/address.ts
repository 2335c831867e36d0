import { call } from "../../state";

export interface Address {
  port: number;
  path: string;
}

const TYPED = /^(?:http:\/\/)?(?:(?:localhost|127\.0\.0\.1|0\.0\.0\.0)?:)?(\d{1,5})([/?#].*)?$/;

/** Takes `5173`, `localhost:5173/about`, or the URL that a dev server prints. */
export function parseAddress(text: string): Address | null {
  const [, digits, rest = ""] = TYPED.exec(text.trim()) ?? [];
  const port = Number(digits);
  return port >= 1 && port <= 65535 ? { port, path: rest.replace(/^\/?/, "/") } : null;
}

export function spellAddress({ port, path }: Address): string {
  return `localhost:${port}${path}`;
}

/** A link that works once. Null behind HTTPS, if the host has no address for previews. */
export async function entranceTo(sessionId: string, address: Address): Promise<string | null> {
  const { origin, port, entrance } = await call("preview.open", { sessionId, ...address });
  if (origin) return origin + entrance;
  return location.protocol === "http:" ? `http://${location.hostname}:${port}${entrance}` : null;
}
