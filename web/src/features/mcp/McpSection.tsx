import { Plus, Trash2 } from "lucide-react";
import { useCallback, useMemo, useState } from "react";
import { Answered } from "../../components/Answered";
import { Button, IconButton } from "../../components/Button";
import { Detail, Place, Stack } from "../../components/Cards";
import { Select } from "../../components/Field";
import { FormDialog } from "../../components/Form";
import { shortPath } from "../../components/paths";
import { Intro } from "../../components/SettingsRows";
import { showError } from "../../components/Toast";
import { useQuery } from "../../components/useQuery";
import { call, host, useOnline, useStore, useUserHome } from "../../state";
import { AddServerDialog } from "./AddServerDialog";
import { ownerOf } from "./entries";
import { ServerList } from "./ServerList";
import { useStrings } from "./strings";

export const mcpSection = { useTitle: () => useStrings().title, Body: McpSection };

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
        const folders = [...new Set([path, ...sessions.map(({ cwd }) => cwd)])].sort();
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

  function added() {
    setAdding(false);
    query.reload();
    call("mcp.list", { cwd, connect: true }).then(query.reload, showError);
  }

  const add = (
    <Button icon={<Plus />} disabled={!useOnline()} onClick={() => setAdding(true)}>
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
              entryControls={(server, file) => (
                <RemoveButton server={server} file={file} onRemoved={query.reload} />
              )}
            />
          </Stack>
        )}
      </Answered>
      {adding && <AddServerDialog folder={cwd} onAdded={added} onClose={() => setAdding(false)} />}
    </>
  );
}

function RemoveButton(props: { server: string; file: string; onRemoved(): void }) {
  const t = useStrings();
  const { server, file, onRemoved } = props;
  const online = useOnline();
  const [asking, setAsking] = useState(false);
  const owner = ownerOf(file);
  const close = () => setAsking(false);
  if (!owner) return null;

  async function remove() {
    await call("mcp.remove", { server, ...owner });
    close();
    onRemoved();
  }

  return (
    <>
      <IconButton
        size="small"
        label={t.removeNamed(server)}
        icon={<Trash2 />}
        disabled={!online}
        onClick={() => setAsking(true)}
      />
      {asking && (
        <FormDialog
          title={t.removeNamed(server)}
          danger
          submitLabel={t.remove}
          onSubmit={remove}
          onClose={close}
        >
          <p>{t.removeWarning}</p>
          <Detail>
            <Place file={file} />
          </Detail>
        </FormDialog>
      )}
    </>
  );
}
