import type { FolderServer } from "../../api/types";

const CODE_OR_LINK =
  /^ *(```|~~~)[\s\S]*?(?:^ *\1|$(?![\s\S]))|(https?):\/\/(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1?\]):(\d+)/gm;

/** Blocks of code stay as they are, since they may be meant for the folder's own commands. */
export function correctLinks(text: string, servers: readonly FolderServer[]): string {
  const moved = servers.filter(({ port, publicPort }) => port !== publicPort);
  if (moved.length === 0) return text;
  return text.replace(CODE_OR_LINK, (whole, _fence, scheme, port) => {
    const server = moved.find((each) => String(each.port) === port);
    return server ? `${scheme}://localhost:${server.publicPort}` : whole;
  });
}
