import { CircleAlert, X } from "lucide-react";
import { hasCode, messageOf } from "../api/errors";
import { Store } from "../state/store";
import { useStore } from "../state/useStore";
import { IconButton } from "./Button";
import { Notice } from "./Notice";
import { useStrings } from "./strings";
import styles from "./Toast.module.css";

const SHOWN_MS = 10_000;
const MOST_SHOWN = 3;

const toasts = new Store<readonly { message: string; unreachable: boolean }[]>([]);

/** For a failure that has no better place to show: `call(...).catch(showError)`. */
export function showError(error: unknown): void {
  const toast = { message: messageOf(error), unreachable: hasCode(error, "unreachable") };
  const others = toasts.get().filter(({ message }) => message !== toast.message);
  toasts.set([...others, toast].slice(-MOST_SHOWN));
  setTimeout(() => dismiss(toast), SHOWN_MS);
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
          tone="danger"
          icon={<CircleAlert />}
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
