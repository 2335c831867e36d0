import { Page } from "../../app/Page";
import { navigate } from "../../app/router";
import { Button } from "../../components/Button";
import { EmptyState } from "../../components/EmptyState";
import { Mark } from "../../components/Mark";
import { useAction } from "../../components/useAction";
import { call, host, useStore } from "../../state";
import { useStrings } from "./strings";

async function start(cwd: string) {
  const { sessionId } = await call("session.create", { cwd });
  navigate({ page: "session", sessionId });
}

export default function WelcomePage({ cwd }: { cwd?: string }) {
  const t = useStrings();
  const { busy, run } = useAction();
  const folder = useStore(host.connection, ({ description }) => cwd ?? description?.cwd);
  return (
    <Page title={t.title}>
      <EmptyState icon={<Mark size={48} />} title={t.heading} text={folder}>
        {folder && (
          <Button variant="primary" busy={busy} onClick={() => run(() => start(folder))}>
            {t.start}
          </Button>
        )}
      </EmptyState>
    </Page>
  );
}
