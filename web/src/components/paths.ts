export function folderName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1) || "/";
}

/** With `~` for the user's home. */
export function shortPath(path: string, home: string | undefined): string {
  const inHome = home && `${path}/`.startsWith(`${home}/`);
  return inHome ? `~${path.slice(home.length)}` : path;
}
