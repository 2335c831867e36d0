/** Converts between what a person types and the entries of `mcp.json`. */

/** What the host tells of an entry. A rejected one has no target. */
export interface Listed {
  server: string;
  target?: string;
}

export function isUrl(target: string): boolean {
  return /^\s*https?:\/\//i.test(target);
}

/** A name and a value on each line. Null if a line lacks its name or the separator. */
export function splitPairs(text: string, separator: string): Record<string, string> | null {
  const pairs: [string, string][] = [];
  for (const line of text.split("\n").filter((line) => line.trim())) {
    const [name = "", ...rest] = line.split(separator);
    if (!name.trim() || rest.length === 0) return null;
    pairs.push([name.trim(), rest.join(separator).trim()]);
  }
  return Object.fromEntries(pairs);
}

/** How `mcp.remove` names this file. Null for an editor's own, which Covey only reads. */
export function ownerOf(file: string): { project: string | null } | null {
  if (/\/\.(vscode|cursor)\/mcp\.json$/.test(file)) return null;
  return { project: /^(.*\/)\.mcp\.json$/s.exec(file)?.[1] ?? null };
}
