import { Pencil, Plus, Trash2 } from "lucide-react";
import { useCallback, useMemo, useState } from "react";
import { Answered } from "../../components/Answered";
import { Button, IconButton } from "../../components/Button";
import { Stack } from "../../components/Cards";
import { Select } from "../../components/Field";
import { shortPath } from "../../components/paths";
import { Intro } from "../../components/SettingsRows";
import { showError } from "../../components/Toast";
import { undoably } from "../../components/undo";
import { usePolling, useQuery } from "../../components/useQuery";
import { call, callUndoably, host, useOnline, useStore, useUserHome } from "../../state";
import { folderOf } from "../../state/summary";
import { type Listed, ownerOf } from "./entries";
import { ServerList } from "./ServerList";
import { AddServerDialog, EditServerDialog } from "./serverDialogs";
import { useStrings } from "./strings";

export const mcpSection = { useTitle: () => useStrings().title, Body: McpSection };

/** The stream carries the states of a session's servers, but not of a folder's. */
const REFRESH_MS = 3_000;

const findHostFolder = () => call("folder.get", { path: "." });

function McpSection() {
  const t = useStrings();
  const hostFolder = useQuery(findHostFolder);
  const sessions = useStore(host.list, (list) => list.sessions);
  const home = useUserHome();
  const [chosen, setChosen] = useState<string | null>(null);
  return (
    <Answered query={hostFolder}>
      {({ path }) => {
        const folders = [...new Set([path, ...sessions.map(folderOf)])].sort();
        const options = folders.map((cwd) => ({ value: cwd, label: shortPath(cwd, home) }));
        const cwd = chosen ?? path;
        return (
          <>
            <FolderServers key={cwd} cwd={cwd} />
            {folders.length > 1 && (
              <Select label={t.folder} value={cwd} options={options} onChange={setChosen} />
            )}
          </>
        );
      }}
    </Answered>
  );
}

function FolderServers({ cwd }: { cwd: string }) {
  const t = useStrings();
  const where = useMemo(() => ({ cwd }), [cwd]);
  const query = useQuery(useCallback(() => call("mcp.list", where), [where]));
  const [adding, setAdding] = useState(false);

  const online = useOnline();
  usePolling(query, REFRESH_MS);

  function saved() {
    setAdding(false);
    query.reload();
    call("mcp.list", { cwd, connect: true }).then(query.reload, showError);
  }

  const add = (
    <Button icon={<Plus />} disabled={!online} onClick={() => setAdding(true)}>
      {t.add}
    </Button>
  );
  return (
    <>
      <Intro action={add}>{t.sectionIntro}</Intro>
      <Answered query={query}>
        {(listed) => (
          <Stack>
            <ServerList
              where={where}
              listed={listed}
              onChanged={query.reload}
              entryControls={(entry, file) => (
                <EntryControls
                  listed={entry}
                  file={file}
                  onChanged={query.reload}
                  onEdited={saved}
                />
              )}
            />
          </Stack>
        )}
      </Answered>
      {adding && <AddServerDialog folder={cwd} onAdded={saved} onClose={() => setAdding(false)} />}
    </>
  );
}

function EntryControls({
  listed,
  file,
  onChanged,
  onEdited,
}: {
  listed: Listed;
  file: string;
  onChanged(): void;
  onEdited(): void;
}) {
  const t = useStrings();
  const online = useOnline();
  const [editing, setEditing] = useState(false);
  const { server } = listed;
  const owner = ownerOf(file);
  if (!owner) return null;

  const remove = () =>
    undoably(
      t.removed(server),
      () => callUndoably("mcp.remove", { server, ...owner }),
      onChanged,
    ).catch(showError);

  function edited() {
    setEditing(false);
    onEdited();
  }

  return (
    <>
      <IconButton
        size="small"
        label={t.editNamed(server)}
        icon={<Pencil />}
        disabled={!online}
        onClick={() => setEditing(true)}
      />
      <IconButton
        size="small"
        label={t.removeNamed(server)}
        icon={<Trash2 />}
        disabled={!online}
        onClick={remove}
      />
      {editing && (
        <EditServerDialog
          listed={listed}
          project={owner.project}
          onEdited={edited}
          onClose={() => setEditing(false)}
        />
      )}
    </>
  );
}
