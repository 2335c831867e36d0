import { Button } from "../../components/Button";
import { Notice } from "../../components/Notice";
import { useSubmit } from "../../components/useSubmit";
import { call, useOnline } from "../../state";
import styles from "./SetupPage.module.css";
import { useStrings } from "./strings";

/** The demo listens on the host's loopback, which a browser elsewhere cannot reach. */
const ON_HOSTS_MACHINE = /^(localhost|127\.0\.0\.1|\[::1\])$/.test(location.hostname);

async function openDemo() {
  const { link } = await call("demo.start", {});
  location.assign(link);
}

export function DemoOffer() {
  const t = useStrings();
  const online = useOnline();
  const { busy, error, submit } = useSubmit(openDemo);
  return (
    <>
      <div className={styles.offer}>
        <p>
          {t.demoText} {ON_HOSTS_MACHINE ? t.demoReturn : t.demoElsewhere}
        </p>
        {ON_HOSTS_MACHINE && (
          <Button busy={busy} disabled={!online} onClick={submit}>
            {t.demoButton}
          </Button>
        )}
      </div>
      {error && <Notice tone="danger">{error}</Notice>}
    </>
  );
}
