import { Plus } from "lucide-react";
import { useState } from "react";
import { Answered } from "../../components/Answered";
import { Button } from "../../components/Button";
import { Intro, Row, Rows } from "../../components/SettingsRows";
import { useQuery } from "../../components/useQuery";
import { call, useOnline } from "../../state";
import { BrowserRow } from "./BrowserRow";
import { ChannelRow } from "./ChannelRow";
import { ChannelDialog, LinkDialog } from "./dialogs";
import { useStrings } from "./strings";

export const notificationsSection = {
  useTitle: () => useStrings().title,
  Body: NotificationsSection,
};

const listChannels = () => call("notification.list", {});

function NotificationsSection() {
  const t = useStrings();
  const offline = !useOnline();
  const query = useQuery(listChannels);
  const [dialog, setDialog] = useState<"channel" | "link" | null>(null);
  const close = () => setDialog(null);

  function saved() {
    close();
    query.reload();
  }

  return (
    <>
      <Intro>{t.intro}</Intro>
      <Rows>
        <BrowserRow />
      </Rows>
      <Intro
        action={
          <Button icon={<Plus />} disabled={offline} onClick={() => setDialog("channel")}>
            {t.add}
          </Button>
        }
      >
        {t.services}
      </Intro>
      <Answered query={query}>
        {({ channels, link }) => (
          <>
            <Rows>
              {channels.length === 0 && <Row title={t.none} />}
              {channels.map((channel) => (
                <ChannelRow key={channel.channelId} channel={channel} onChanged={query.reload} />
              ))}
            </Rows>
            {channels.length > 0 && (
              <Rows>
                <Row title={t.link} detail={link ?? t.noLink}>
                  <Button size="small" disabled={offline} onClick={() => setDialog("link")}>
                    {link ? t.edit : t.setLink}
                  </Button>
                </Row>
              </Rows>
            )}
            {dialog === "link" && <LinkDialog saved={link} onSaved={saved} onClose={close} />}
          </>
        )}
      </Answered>
      {dialog === "channel" && <ChannelDialog onSaved={saved} onClose={close} />}
    </>
  );
}
