import { CornerLeftUp, Folder as FolderIcon, History } from "lucide-react";
import { type ReactNode, useCallback, useRef, useState } from "react";
import type { Folder } from "../../api/types";
import { Button } from "../../components/Button";
import { IS_TOUCH } from "../../components/device";
import { Checkbox, TextField, VERBATIM } from "../../components/Field";
import { FormDialog } from "../../components/Form";
import { baseName, shortPath } from "../../components/paths";
import { showError } from "../../components/Toast";
import { useQuery } from "../../components/useQuery";
import { call, useUserHome } from "../../state";
import { machineOf, withMachine } from "../../state/summary";
import styles from "./FolderPicker.module.css";
import { useStrings } from "./placeStrings";
import { recentFolders } from "./recentFolders";

const MOST_RECENT = 5;
/** Typing narrows a folder that holds more. */
const MOST_LISTED = 300;

interface FolderPickerProps {
  start: string;
  onChoose(path: string): void;
  onClose(): void;
}

/** Browses the machine that `start` is on. The list shows what the typed path could go on with. */
export function FolderPicker({ start, onChoose, onClose }: FolderPickerProps) {
  const t = useStrings();
  const home = useUserHome();
  const asTyped = (path: string) => `${shortPath(path, home).replace(/\/$/, "")}/`;
  const [typed, setTyped] = useState(asTyped(start));
  const [recent] = useState(() => recentFolders().slice(0, MOST_RECENT));
  const field = useRef<HTMLInputElement>(null);
  const cut = typed.lastIndexOf("/") + 1;
  const [path, beginning] = [typed.slice(0, cut), typed.slice(cut)];
  const browsed = useQuery(useCallback(() => call("folder.get", { path }), [path]));
  const folder = browsed.value;

  async function choose(wanted: string) {
    onChoose((await call("folder.get", { path: wanted })).path);
    onClose();
  }

  function enter(inner: string) {
    setTyped(asTyped(inner));
    // The button that was pressed goes away. On a touch screen the field would raise a keyboard.
    if (!IS_TOUCH) field.current?.focus();
  }

  return (
    <FormDialog
      title={t.chooseFolder}
      submitLabel={t.useFolder}
      onSubmit={() => choose(typed)}
      onClose={onClose}
    >
      <TextField
        ref={field}
        label={t.path}
        {...VERBATIM}
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
      <div className={styles.folders}>
        {browsed.error && <p className={styles.note}>{browsed.error}</p>}
        {folder && <Contents folder={folder} beginning={beginning} onEnter={enter} />}
      </div>
      {recent.length > 0 && (
        <div className={styles.recent}>
          {recent.map((cwd) => (
            <Button
              key={cwd}
              size="small"
              icon={<History />}
              title={cwd}
              onClick={() => choose(cwd).catch(showError)}
            >
              <span>{withMachine(machineOf(cwd), baseName(cwd))}</span>
            </Button>
          ))}
        </div>
      )}
      {folder && !beginning && <TrustSwitch folder={folder} onChanged={browsed.reload} />}
    </FormDialog>
  );
}

interface ContentsProps {
  folder: Folder;
  beginning: string;
  onEnter(path: string): void;
}

function Contents({ folder: { path, parent, folders }, beginning, onEnter }: ContentsProps) {
  const t = useStrings();
  const names = folders.filter((name) =>
    beginning ? name.toLowerCase().startsWith(beginning.toLowerCase()) : !name.startsWith("."),
  );
  const entry = (to: string, icon: ReactNode, label: string) => (
    <button key={to} type="button" className={styles.entry} onClick={() => onEnter(to)}>
      {icon}
      <span>{label}</span>
    </button>
  );
  return (
    <>
      {parent && !beginning && entry(parent, <CornerLeftUp />, t.up)}
      {names
        .slice(0, MOST_LISTED)
        .map((name) => entry(`${path.replace(/\/$/, "")}/${name}`, <FolderIcon />, name))}
      {names.length === 0 && <p className={styles.note}>{t.noFolders}</p>}
      {names.length > MOST_LISTED && <p className={styles.note}>{t.typeForMore}</p>}
    </>
  );
}

function TrustSwitch({ folder, onChanged }: { folder: Folder; onChanged(): void }) {
  const t = useStrings();
  const set = (trusted: boolean) =>
    call("folder.trust", { path: folder.path, trusted }).then(onChanged, showError);
  return (
    <Checkbox label={t.trusted} hint={t.trustedHint} checked={folder.trusted} onChange={set} />
  );
}
