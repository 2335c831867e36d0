import { type ReactNode, useCallback, useMemo } from "react";
import { type FileParts, isImage, LocalFiles } from "../../components/markdown/fileLinks";
import { useQuery } from "../../components/useQuery";
import { openFile, readFile } from "./browsing";
import styles from "./SessionFiles.module.css";

interface SessionFilesProps {
  sessionId: string;
  /** Where a relative path starts, if not in the session's folder. */
  folder?: string;
  children: ReactNode;
}

/** In the Markdown below this, a file is a link to the viewer, and a local image shows. */
export function SessionFiles({ sessionId, folder = "", children }: SessionFilesProps) {
  const parts = useMemo(() => partsFor(sessionId, folder), [sessionId, folder]);
  return <LocalFiles value={parts}>{children}</LocalFiles>;
}

function partsFor(sessionId: string, folder: string): FileParts {
  const locate = (path: string) => (folder && !/^[/~]/.test(path) ? `${folder}/${path}` : path);

  const Link: FileParts["Link"] = ({ place, children }) => (
    <a
      href={location.hash}
      title={place.path}
      onClick={(event) => {
        event.preventDefault();
        openFile(sessionId, { ...place, path: locate(place.path) });
      }}
    >
      {children}
    </a>
  );

  function Picture({ path, alt, fallback }: { path: string; alt: string; fallback: ReactNode }) {
    const read = useCallback(
      async () => (isImage(path) ? readFile(sessionId, locate(path)) : null),
      [path],
    );
    const source = useQuery(read).value?.imageUrl;
    if (!source) return fallback;
    return (
      <Link place={{ path }}>
        <img className={styles.picture} src={source} alt={alt} />
      </Link>
    );
  }

  return { Link, Picture };
}
