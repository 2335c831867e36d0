import {
  type KeyboardEvent,
  type ReactNode,
  useCallback,
  useEffect,
  useRef,
  useState,
} from "react";
import { TextField, VERBATIM } from "../../components/Field";
import { isComposing } from "../../components/keys";
import { baseName, dirName } from "../../components/paths";
import { showError } from "../../components/Toast";
import { useOptionCursor } from "../../components/useOptionCursor";
import { useQuery } from "../../components/useQuery";
import { call, useStore } from "../../state";
import { browsingOf, openFile } from "./browsing";
import styles from "./files.module.css";
import { useStrings } from "./strings";

async function find(sessionId: string, query: string): Promise<string[]> {
  return query ? (await call("file.find", { sessionId, query })).paths : [];
}

/** A field that finds a file by a few letters. `children` show while it is empty. */
export function QuickOpen({ sessionId, children }: { sessionId: string; children: ReactNode }) {
  const t = useStrings();

  const field = useFocusOnRequest(sessionId);
  const [typed, setTyped] = useState("");

  const [name = "", line] = typed.trim().split(/:(\d*)(?::\d*)?$/);
  const found = useQuery(useCallback(() => find(sessionId, name), [sessionId, name]));
  const paths = found.value ?? [];
  const cursor = useOptionCursor(paths.length, typed);

  function choose(path: string | undefined) {
    if (!path) return;
    openFile(sessionId, { path, line: Number(line) || undefined });
    setTyped("");
  }

  function onKeyDown(event: KeyboardEvent) {
    if (isComposing(event) || cursor.move(event)) return;
    if (event.key === "Enter") {
      // The paths on the screen may still be for fewer letters than were typed.
      if (found.loading) find(sessionId, name).then(([best]) => choose(best), showError);
      else choose(paths[cursor.active]);
    } else if (event.key === "Escape" && typed) {
      setTyped("");
    } else {
      return;
    }
    event.preventDefault();
  }

  return (
    <>
      <TextField
        {...VERBATIM}
        ref={field}
        className={styles.find}
        label={t.find}
        hideLabel
        placeholder={t.find}
        role="combobox"
        aria-expanded={paths.length > 0}
        {...cursor.fieldProps}
        enterKeyHint="go"
        value={typed}
        error={found.error}
        onChange={({ target }) => setTyped(target.value)}
        onKeyDown={onKeyDown}
      />
      <div className={styles.list}>
        {!name && children}
        <div
          id={cursor.id}
          role="listbox"
          aria-label={t.found}
          hidden={!name || paths.length === 0}
        >
          {paths.map((path, index) => (
            <button
              key={path}
              type="button"
              {...cursor.optionProps(index)}
              className={styles.row}
              title={path}
              onClick={() => choose(path)}
            >
              <span>
                {baseName(path)} <small>{dirName(path)}</small>
              </span>
            </button>
          ))}
        </div>
        {name && paths.length === 0 && !found.loading && <p className={styles.note}>{t.nothing}</p>}
      </div>
    </>
  );
}

function useFocusOnRequest(sessionId: string) {
  const field = useRef<HTMLInputElement>(null);
  const wantsField = useStore(browsingOf(sessionId), (browsing) => browsing.wantsField);
  useEffect(() => {
    if (!wantsField) return;
    // A panel that opens takes the focus itself, after this effect.
    const timer = setTimeout(() => {
      field.current?.focus();
      browsingOf(sessionId).patch({ wantsField: false });
    });
    return () => clearTimeout(timer);
  }, [sessionId, wantsField]);
  return field;
}
