import { CloudOff, FlaskConical, HardDrive } from "lucide-react";
import { Button } from "../components/Button";
import { Notice } from "../components/Notice";
import { host, useStore } from "../state";
import styles from "./App.module.css";
import { useStrings } from "./strings";

export function Banners() {
  const t = useStrings();
  const { status, storageError, description } = useStore(host.connection);
  return (
    <>
      {status === "lost" && (
        <Notice
          className={styles.banner}
          tone="attention"
          icon={<CloudOff />}
          action={
            <Button size="small" onClick={host.reconnect}>
              {t.retry}
            </Button>
          }
        >
          {t.lost}
        </Notice>
      )}
      {storageError && (
        <Notice className={styles.banner} tone="danger" icon={<HardDrive />}>
          {t.storage(storageError)}
        </Notice>
      )}
      {description?.demo && (
        <Notice className={styles.banner} tone="accent" icon={<FlaskConical />}>
          {t.demo}
        </Notice>
      )}
    </>
  );
}
