import { Puzzle, X } from "lucide-react";
import { IconButton } from "../../../components/Button";
import { Notice } from "../../../components/Notice";
import toastStyles from "../../../components/Toast.module.css";
import { useStore } from "../../../state";
import styles from "../slots.module.css";
import { useStrings } from "../strings";
import { dismiss, type LiveNotice, notices } from "./notices";

const TONES = { info: "neutral", warning: "attention", error: "danger" } as const;

export function ExtensionToasts({ sessionId }: { sessionId: string }) {
  const shown = useStore(notices).filter((notice) => notice.sessionId === sessionId);
  return (
    <div className={toastStyles.toasts} aria-live="polite">
      {shown.map((notice) => (
        <Toast key={notice.seq} notice={notice} />
      ))}
    </div>
  );
}

function Toast({ notice }: { notice: LiveNotice }) {
  const t = useStrings();
  const close = (
    <IconButton size="small" label={t.dismiss} icon={<X />} onClick={() => dismiss(notice)} />
  );
  return (
    <div className={styles.toast}>
      <Notice tone={TONES[notice.level]} icon={<Puzzle />} action={close}>
        <strong>{notice.extension}</strong>
        <p>{notice.text}</p>
      </Notice>
    </div>
  );
}
