import { useState } from "react";
import { Badge } from "../../components/Badge";
import { Button } from "../../components/Button";
import { Row } from "../../components/SettingsRows";
import { useStore } from "../../state";
import { show, support, wanted } from "./browser";
import { useStrings } from "./strings";

export function BrowserRow() {
  const t = useStrings();
  const [state, setState] = useState(support);
  const isOn = useStore(wanted) && state === "granted";

  async function turnOn() {
    const permission = await Notification.requestPermission();
    setState(permission);
    if (permission !== "granted") return;
    try {
      show("Covey", { body: t.sample });
      wanted.set(true);
    } catch {
      setState("unsupported");
    }
  }

  const title = (
    <>
      {t.browser}
      {isOn && <Badge tone="success">{t.on}</Badge>}
    </>
  );
  return (
    <Row title={title} detail={t.support[state]}>
      {state !== "insecure" && state !== "unsupported" && (
        <Button size="small" onClick={isOn ? () => wanted.set(false) : turnOn}>
          {isOn ? t.turnOff : t.turnOn}
        </Button>
      )}
    </Row>
  );
}
