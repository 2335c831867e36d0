export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1) || "/";
}

/** Empty for a file at the top. */
export function dirName(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

/** With `~` for the user's home. */
export function shortPath(path: string, home: string | undefined): string {
  const inHome = home && `${path}/`.startsWith(`${home}/`);
  return inHome ? `~${path.slice(home.length)}` : path;
}
