import { GitBranch, GitFork, ListTree, NotebookText, Pencil, RefreshCw, Undo2 } from "lucide-react";
import { IconButton } from "../../components/Button";
import { Menu, MenuItem, MenuSeparator } from "../../components/Menu";
import { showError } from "../../components/Toast";
import { useOnline } from "../../state";
import { openPanel } from "../../state/panel";
import type { ProseRow, ToolRow, UserRow } from "../../state/rows";
import type { RowProps } from "../../state/session";
import { addToComposer } from "../composer";
import { moverOf } from "./mover";
import { beforeMessage, endOfStep } from "./places";
import { useStrings } from "./strings";

export function BranchActions({ session, row }: RowProps<UserRow | ProseRow>) {
  const t = useStrings();
  const online = useOnline();
  const mover = moverOf(session);
  return (
    <>
      {row.kind === "user" ? (
        <IconButton
          size="small"
          label={t.edit}
          icon={<Pencil />}
          onClick={() => mover.patch({ editing: { entry: row.seq, text: row.data.text } })}
        />
      ) : (
        <IconButton
          size="small"
          label={t.retry}
          icon={<RefreshCw />}
          disabled={!online}
          onClick={() => mover.start({ kind: "retry", entry: row.seq })}
        />
      )}
      <BranchMenu session={session} row={row} />
    </>
  );
}

/** Its items mean the place after a reply or a call, and the place before a person's message. */
export function BranchMenu({ session, row }: RowProps<UserRow | ProseRow | ToolRow>) {
  const t = useStrings();
  const online = useOnline();
  const mover = moverOf(session);
  const words = row.kind === "user" ? t.before : t.after;

  function place(): number {
    const { entries } = session.get();
    return row.kind === "user" ? beforeMessage(entries, row.parent) : endOfStep(entries, row.seq);
  }

  async function fork() {
    const forkId = await mover.fork(place());
    if (row.kind === "user") addToComposer(forkId, row.data.text);
  }

  return (
    <Menu
      trigger={<IconButton size="small" label={t.branch} icon={<GitBranch />} disabled={!online} />}
    >
      <MenuItem icon={<Undo2 />} onSelect={() => mover.start({ kind: "go", entry: place() })}>
        {words.go}
      </MenuItem>
      <MenuItem
        icon={<NotebookText />}
        onSelect={() => mover.start({ kind: "go", entry: place(), summarise: true })}
      >
        {t.goWithSummary}
      </MenuItem>
      <MenuItem icon={<GitFork />} onSelect={() => fork().catch(showError)}>
        {words.fork}
      </MenuItem>
      <MenuSeparator />
      <MenuItem
        icon={<ListTree />}
        onSelect={() => openPanel.set({ name: "branches", entry: row.seq })}
      >
        {t.showInTree}
      </MenuItem>
    </Menu>
  );
}
