import { FileMinus, FilePen, FilePlus } from "lucide-react";
import { useCallback, useState } from "react";
import type { WorktreeFile } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Button } from "../../components/Button";
import { Diff } from "../../components/Diff";
import { Fold } from "../../components/Fold";
import { LineCounts } from "../../components/LineCounts";
import { Notice } from "../../components/Notice";
import { useQuery } from "../../components/useQuery";
import { call } from "../../state";
import { useStrings } from "./strings";

const FIRST_FILES = 100;
const OPEN_UP_TO = 3;
const ICONS = { added: <FilePlus />, modified: <FilePen />, deleted: <FileMinus /> };

interface ChangedFilesProps {
  sessionId: string;
  files: WorktreeFile[];
  revision: string;
}

export function ChangedFiles({ sessionId, files, revision }: ChangedFilesProps) {
  const t = useStrings();
  const [all, setAll] = useState(false);
  const [toggled, setToggled] = useState<ReadonlyMap<string, boolean>>(new Map());
  const shown = all ? files : files.slice(0, FIRST_FILES);
  return (
    <>
      {shown.map((file) => {
        const open = toggled.get(file.path) ?? files.length <= OPEN_UP_TO;
        return (
          <Fold
            key={file.path}
            icon={ICONS[file.change]}
            title={t.changes[file.change]}
            subject={<code title={file.path}>{file.path}</code>}
            facts={<Counts file={file} />}
            open={open}
            onToggle={() => setToggled(new Map(toggled).set(file.path, !open))}
          >
            <FileDiff key={revision} sessionId={sessionId} path={file.path} />
          </Fold>
        );
      })}
      {shown.length < files.length && (
        <Button variant="ghost" size="small" onClick={() => setAll(true)}>
          {t.more(files.length - shown.length)}
        </Button>
      )}
    </>
  );
}

function Counts({ file: { added, removed } }: { file: WorktreeFile }) {
  const t = useStrings();
  return added === null || removed === null ? (
    t.binary
  ) : (
    <LineCounts added={added} removed={removed} />
  );
}

function FileDiff({ sessionId, path }: { sessionId: string; path: string }) {
  const t = useStrings();
  const query = useQuery(
    useCallback(() => call("worktree.diff", { sessionId, path }), [sessionId, path]),
  );
  return (
    <Answered query={query}>
      {({ diff, truncated }) => (
        <>
          {/* Git's heading repeats the name. Without a hunk, it is all there is to show. */}
          <Diff diff={diff.slice(diff.indexOf("\n@@ ") + 1)} />
          {truncated && <Notice>{t.truncated}</Notice>}
        </>
      )}
    </Answered>
  );
}
