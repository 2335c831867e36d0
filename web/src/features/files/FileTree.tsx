import { ChevronDown, ChevronRight, File } from "lucide-react";
import { useCallback } from "react";
import { Answered } from "../../components/Answered";
import { useWorkQuery } from "../../components/useQuery";
import { call, useStore } from "../../state";
import type { Session } from "../../state/session";
import { browsingOf, openFile, toggleFolder } from "./browsing";
import styles from "./files.module.css";
import { useStrings } from "./strings";

/** Each folder is listed when it is unfolded, and again after the agent has worked. */
export function FileTree({ session, folder = "" }: { session: Session; folder?: string }) {
  const t = useStrings();
  const sessionId = session.id;
  const { shown, unfolded } = useStore(browsingOf(sessionId));
  const query = useWorkQuery(
    session,
    useCallback(() => call("file.list", { sessionId, path: `./${folder}` }), [sessionId, folder]),
  );

  function row(name: string, isFolder: boolean) {
    const path = folder ? `${folder}/${name}` : name;
    const isOpen = isFolder && unfolded.has(path);
    const Icon = isFolder ? (isOpen ? ChevronDown : ChevronRight) : File;
    return (
      <li key={name}>
        <button
          type="button"
          className={styles.row}
          title={name}
          aria-expanded={isFolder ? isOpen : undefined}
          aria-current={shown?.path === path}
          onClick={() => (isFolder ? toggleFolder(sessionId, path) : openFile(sessionId, { path }))}
        >
          <Icon />
          <span>{name}</span>
        </button>
        {isOpen && <FileTree session={session} folder={path} />}
      </li>
    );
  }

  return (
    <Answered query={query}>
      {({ entries, omitted }) => (
        <ul className={styles.tree}>
          {entries.map(({ name, isFolder }) => row(name, isFolder))}
          {entries.length === 0 && <li className={styles.note}>{t.empty}</li>}
          {omitted > 0 && <li className={styles.note}>{t.omitted(omitted)}</li>}
        </ul>
      )}
    </Answered>
  );
}
