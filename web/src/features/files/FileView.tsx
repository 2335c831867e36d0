import { ArrowLeft, Code, FileQuestion, RotateCw } from "lucide-react";
import { useCallback, useEffect, useRef, useState } from "react";
import type { FileContent } from "../../api/types";
import { Answered } from "../../components/Answered";
import { IconButton } from "../../components/Button";
import { CopyButton } from "../../components/CopyButton";
import { EmptyState } from "../../components/EmptyState";
import type { FilePlace } from "../../components/markdown/fileLinks";
import { Markdown } from "../../components/markdown/Markdown";
import { Notice } from "../../components/Notice";
import { dirName } from "../../components/paths";
import { useWorkQuery } from "../../components/useQuery";
import type { Session } from "../../state/session";
import { browsingOf, readFile, reveal } from "./browsing";
import { CodeView } from "./CodeView";
import { FileTree } from "./FileTree";
import styles from "./files.module.css";
import { SessionFiles } from "./SessionFiles";
import { useStrings } from "./strings";

/** Longer Markdown shows as source, since setting it would hold up the page. */
const LONGEST_RENDERED = 200_000;

function canRender({ path, kind, text }: FileContent): boolean {
  return kind === "text" && /\.(md|markdown)$/i.test(path) && text.length <= LONGEST_RENDERED;
}

export function FileView({ session, place }: { session: Session; place: FilePlace }) {
  const t = useStrings();
  const sessionId = session.id;
  const query = useWorkQuery(
    session,
    useCallback(() => readFile(sessionId, place.path), [sessionId, place]),
  );
  const file = query.value;
  const path = file?.path ?? place.path;
  const [choseSource, setChoseSource] = useState<boolean>();
  const asSource = choseSource ?? place.line !== undefined;
  useEffect(() => reveal(sessionId, dirName(path)), [sessionId, path]);
  const content = useRef<HTMLDivElement>(null);
  useEffect(() => {
    // Where the file covers the tree, the focus would be lost with the row that had it.
    const focused = document.activeElement;
    if (focused === document.body || !focused?.checkVisibility()) content.current?.focus();
  }, []);

  return (
    <>
      <div className={styles.bar}>
        <IconButton
          className={styles.back}
          label={t.back}
          icon={<ArrowLeft />}
          onClick={() => browsingOf(sessionId).patch({ shown: null })}
        />
        <h3 title={path}>
          <bdi>{path}</bdi>
        </h3>
        {file && canRender(file) && (
          <IconButton
            size="small"
            variant={asSource ? "secondary" : "ghost"}
            label={t.source}
            icon={<Code />}
            aria-pressed={asSource}
            onClick={() => setChoseSource(!asSource)}
          />
        )}
        <CopyButton text={path} label={t.copyPath} />
        <IconButton size="small" label={t.reload} icon={<RotateCw />} onClick={query.reload} />
      </div>
      {file?.isCut && <Notice>{t.cut}</Notice>}
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
      <div ref={content} className={styles.content} tabIndex={0}>
        <Answered query={query}>
          {(file) => <Content session={session} file={file} place={place} asSource={asSource} />}
        </Answered>
      </div>
    </>
  );
}

interface ContentProps {
  session: Session;
  file: FileContent;
  place: FilePlace;
  asSource: boolean;
}

function Content({ session, file, place, asSource }: ContentProps) {
  const t = useStrings();
  if (file.imageUrl) return <img className={styles.image} src={file.imageUrl} alt={file.path} />;
  if (file.kind === "folder") return <FileTree session={session} folder={file.path} />;
  if (file.kind === "binary") {
    return <EmptyState icon={<FileQuestion />} title={t.binary} text={t.bytes(file.size)} />;
  }
  if (asSource || !canRender(file)) return <CodeView file={file} place={place} />;
  return (
    <SessionFiles sessionId={session.id} folder={dirName(file.path)}>
      <Markdown className={styles.document} text={file.text} />
    </SessionFiles>
  );
}
