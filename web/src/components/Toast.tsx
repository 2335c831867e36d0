import { CircleAlert, Info, X } from "lucide-react";
import { hasCode, messageOf } from "../api/errors";
import { Store } from "../state/store";
import { useStore } from "../state/useStore";
import { IconButton } from "./Button";
import { Notice } from "./Notice";
import { useStrings } from "./strings";
import styles from "./Toast.module.css";

const SHOWN_MS = 10_000;
const MOST_SHOWN = 3;

interface Toast {
  message: string;
  unreachable?: boolean;
  isNews?: boolean;
}

const toasts = new Store<readonly Toast[]>([]);

/** For a failure that has no better place to show: `call(...).catch(showError)`. */
export function showError(error: unknown): void {
  const toast = { message: messageOf(error), unreachable: hasCode(error, "unreachable") };
  show(toast);
  setTimeout(() => dismiss(toast), SHOWN_MS);
}

/** For what a person may want to note down, once its place is gone. It stays until it is closed. */
export function showNews(message: string): void {
  show({ message, isNews: true });
}

function show(toast: Toast): void {
  const others = toasts.get().filter(({ message }) => message !== toast.message);
  toasts.set([...others, toast].slice(-MOST_SHOWN));
}

function dismiss(toast: object): void {
  toasts.set(toasts.get().filter((other) => other !== toast));
}

export function Toasts() {
  const t = useStrings();
  return (
    <div className={styles.toasts} aria-live="assertive">
      {useStore(toasts).map((toast) => (
        <Notice
          key={toast.message}
          className={styles.toast}
          tone={toast.isNews ? "success" : "danger"}
          icon={toast.isNews ? <Info /> : <CircleAlert />}
          action={
            <IconButton size="small" label={t.close} icon={<X />} onClick={() => dismiss(toast)} />
          }
        >
          {toast.unreachable ? t.unreachable : toast.message}
        </Notice>
      ))}
    </div>
  );
}
