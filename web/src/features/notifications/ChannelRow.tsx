import { Trash2 } from "lucide-react";
import { useState } from "react";
import type { Channel } from "../../api/types";
import { Badge } from "../../components/Badge";
import { Button, IconButton } from "../../components/Button";
import { RelativeTime } from "../../components/RelativeTime";
import { Row } from "../../components/SettingsRows";
import { showError } from "../../components/Toast";
import { undoably } from "../../components/undo";
import { useAction } from "../../components/useAction";
import { call, callUndoably, useOnline } from "../../state";
import { useStrings } from "./strings";

export function ChannelRow({ channel, onChanged }: { channel: Channel; onChanged(): void }) {
  const t = useStrings();
  const offline = !useOnline();
  const { busy, run } = useAction();
  const [wasSent, setWasSent] = useState(false);
  const { channelId, service, failure } = channel;
  const name = channel.name || service;

  async function test() {
    setWasSent(false);
    const tested = await call("notification.test", { channelId });
    setWasSent(!tested.failure);
    onChanged();
  }

  const remove = () =>
    undoably(
      t.removed(name),
      () => callUndoably("notification.remove", { channelId }),
      onChanged,
    ).catch(showError);

  const title = (
    <>
      {name}
      {channel.name && <Badge>{service}</Badge>}
      <span role="status">
        {failure && <Badge tone="danger">{t.failed}</Badge>}
        {!failure && wasSent && <Badge tone="success">{t.sent}</Badge>}
      </span>
    </>
  );
  const detail = failure && (
    <>
      <RelativeTime time={failure.time} /> · {failure.cause}
    </>
  );
  return (
    <Row title={title} detail={detail}>
      <IconButton
        size="small"
        label={t.removeNamed(name)}
        icon={<Trash2 />}
        disabled={offline}
        onClick={remove}
      />
      <Button
        size="small"
        aria-label={t.testNamed(name)}
        busy={busy}
        disabled={offline}
        onClick={() => run(test)}
      >
        {t.test}
      </Button>
    </Row>
  );
}
