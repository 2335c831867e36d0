import { ExternalLink } from "lucide-react";
import { useCallback, useEffect, useEffectEvent, useState } from "react";
import { messageOf } from "../../api/errors";
import { Answered } from "../../components/Answered";
import { Button, LinkButton } from "../../components/Button";
import { Stack } from "../../components/Cards";
import { Dialog } from "../../components/Dialog";
import { TextField, VERBATIM } from "../../components/Field";
import { Form } from "../../components/Form";
import { Notice } from "../../components/Notice";
import { Spinner } from "../../components/Spinner";
import { useQuery } from "../../components/useQuery";
import { call } from "../../state";
import { type Login, logIn } from "./logins";
import { useStrings } from "./strings";
import type { Where } from "./where";

interface LoginDialogProps {
  where: Where;
  server: string;
  onClose(): void;
}

export function LoginDialog({ where, server, onClose }: LoginDialogProps) {
  const t = useStrings();
  const query = useQuery(useCallback(() => logIn(where, server), [where, server]));
  return (
    <Dialog title={t.logInTo(server)} onClose={onClose}>
      <Answered query={query}>
        {(login) => (
          <Steps key={login.loginId} login={login} onDone={onClose} onRestart={query.reload} />
        )}
      </Answered>
    </Dialog>
  );
}

function Steps(props: { login: Login; onDone(): void; onRestart(): void }) {
  const t = useStrings();
  const { url, loginId, returnsToOrigin, outcome } = props.login;
  const [failure, setFailure] = useState<string | null>(null);
  const done = useEffectEvent(props.onDone);

  useEffect(() => {
    let wanted = true;
    outcome.then(
      () => wanted && done(),
      (error) => setFailure(messageOf(error)),
    );
    return () => {
      wanted = false;
    };
  }, [outcome]);

  if (failure !== null) {
    const restart = (
      <Button size="small" onClick={props.onRestart}>
        {t.startAgain}
      </Button>
    );
    return (
      <Notice tone="danger" action={restart}>
        {failure}
      </Notice>
    );
  }
  return (
    <Stack>
      <p>{t.loginIntro(new URL(url).host)}</p>
      <LinkButton variant="primary" href={url} target="_blank" rel="noreferrer">
        <ExternalLink />
        {t.openLoginPage}
      </LinkButton>
      {returnsToOrigin ? (
        <Notice icon={<Spinner decorative />}>{t.waitingForLogin}</Notice>
      ) : (
        <AddressForm loginId={loginId} />
      )}
    </Stack>
  );
}

function AddressForm({ loginId }: { loginId: string }) {
  const t = useStrings();
  const [address, setAddress] = useState("");
  return (
    <Form submitLabel={t.finish} onSubmit={() => call("mcp.finishLogin", { loginId, address })}>
      <TextField
        label={t.address}
        hint={t.addressHint}
        required
        {...VERBATIM}
        value={address}
        onChange={(event) => setAddress(event.target.value)}
      />
    </Form>
  );
}
