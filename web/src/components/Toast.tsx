import { CircleAlert, Info, X } from "lucide-react";
import { hasCode, messageOf } from "../api/errors";
import { Store } from "../state/store";
import { useStore } from "../state/useStore";
import { Button, IconButton } from "./Button";
import { classes } from "./classes";
import { ignoreRestOfDoubleClick } from "./doubleClick";
import { Notice } from "./Notice";
import { useStrings } from "./strings";
import styles from "./Toast.module.css";

const SHOWN_MS = 10_000;
const UNDO_SHOWN_MS = 20_000;
const MOST_SHOWN = 3;

interface Toast {
  message: string;
  unreachable?: boolean;
  isNews?: boolean;
  undo?(): unknown;
}

let shownSoFar = 0;

const toasts = new Store<readonly (Toast & { id: number })[]>([]);

/** For a failure that has no better place to show: `call(...).catch(showError)`. */
export function showError(error: unknown): void {
  const id = show({ message: messageOf(error), unreachable: hasCode(error, "unreachable") });
  setTimeout(() => dismiss(id), SHOWN_MS);
}

/** For a result that the person may want to note down. It stays until it is closed. */
export function showNews(message: string): void {
  show({ message, isNews: true });
}

/** Use it through `undoably`. */
export function showUndo(message: string, undo: () => unknown): void {
  const id = show({ message, undo });
  setTimeout(() => dismiss(id), UNDO_SHOWN_MS);
}

/** A message that is on show already is replaced, unless it has something to undo. */
function show(toast: Toast): number {
  const id = ++shownSoFar;
  const others = toasts.get().filter(({ message, undo }) => undo || message !== toast.message);
  toasts.set([...others, { ...toast, id }].slice(-MOST_SHOWN));
  return id;
}

function dismiss(id: number): void {
  toasts.set(toasts.get().filter((other) => other.id !== id));
}

export function Toasts() {
  return (
    <div className={styles.toasts} aria-live="assertive">
      {useStore(toasts).map((toast) => (
        <div key={toast.id} data-toast>
          <ToastView {...toast} />
        </div>
      ))}
    </div>
  );
}

function ToastView({ id, message, unreachable, isNews, undo }: Toast & { id: number }) {
  const t = useStrings();
  const close = (
    <IconButton size="small" label={t.close} icon={<X />} onClick={() => dismiss(id)} />
  );
  if (undo) {
    const takeBack = () => {
      ignoreRestOfDoubleClick();
      dismiss(id);
      undo();
    };
    const actions = (
      <>
        <Button size="small" onClick={takeBack}>
          {t.undo}
        </Button>
        {close}
      </>
    );
    return (
      <Notice className={classes(styles.toast, styles.undo)} action={actions}>
        {message}
      </Notice>
    );
  }
  return (
    <Notice
      className={styles.toast}
      tone={isNews ? "success" : "danger"}
      icon={isNews ? <Info /> : <CircleAlert />}
      action={close}
    >
      {unreachable ? t.unreachable : message}
    </Notice>
  );
}
