import {
  Archive,
  ArchiveRestore,
  Ellipsis,
  FolderInput,
  Mail,
  MailOpen,
  Pencil,
  Pin,
  PinOff,
  Trash2,
} from "lucide-react";
import type { Summary } from "../../api/types";
import { Button } from "../../components/Button";
import { Menu, MenuItem, MenuSeparator } from "../../components/Menu";
import { useUntitled } from "../../components/strings";
import { showError } from "../../components/Toast";
import { call } from "../../state";
import styles from "./lines.module.css";
import type { Intent } from "./SessionDialog";
import { useStrings } from "./strings";

interface SessionMenuProps {
  session: Summary;
  current: boolean;
  online: boolean;
  onIntent(intent: Intent): void;
}

export function SessionMenu({ session, current, online, onIntent }: SessionMenuProps) {
  const t = useStrings();
  const untitled = useUntitled();
  const { sessionId, pinned, archived, unread } = session;
  const toggle = (flag: "pinned" | "archived" | "unread") => () =>
    call("session.update", { sessionId, [flag]: !session[flag] }).catch(showError);
  const trigger = (
    <Button
      className={styles.action}
      variant="ghost"
      size="small"
      icon={<Ellipsis />}
      aria-label={t.actionsFor(session.title || untitled)}
      disabled={!online}
    />
  );
  return (
    <Menu trigger={trigger}>
      <MenuItem icon={<Pencil />} onSelect={() => onIntent({ action: "rename", session })}>
        {t.rename}
      </MenuItem>
      {!session.worktree && (
        <MenuItem icon={<FolderInput />} onSelect={() => onIntent({ action: "folder", session })}>
          {t.changeFolder}
        </MenuItem>
      )}
      {!archived && (
        <MenuItem icon={pinned ? <PinOff /> : <Pin />} onSelect={toggle("pinned")}>
          {pinned ? t.unpin : t.pin}
        </MenuItem>
      )}
      {!current && (
        <MenuItem icon={unread ? <MailOpen /> : <Mail />} onSelect={toggle("unread")}>
          {unread ? t.markRead : t.markUnread}
        </MenuItem>
      )}
      <MenuItem icon={archived ? <ArchiveRestore /> : <Archive />} onSelect={toggle("archived")}>
        {archived ? t.unarchive : t.archive}
      </MenuItem>
      <MenuSeparator />
      <MenuItem danger icon={<Trash2 />} onSelect={() => onIntent({ action: "delete", session })}>
        {t.delete}
      </MenuItem>
    </Menu>
  );
}
