import { useState } from "react";
import type { TokenInfo } from "../../api/types";
import { Answered } from "../../components/Answered";
import { Badge } from "../../components/Badge";
import { Button } from "../../components/Button";
import { FormDialog } from "../../components/Form";
import { RelativeTime } from "../../components/RelativeTime";
import { Intro, Row, Rows } from "../../components/SettingsRows";
import { showError } from "../../components/Toast";
import { undoably } from "../../components/undo";
import { useQuery } from "../../components/useQuery";
import { call, callUndoably, useOnline } from "../../state";
import { useStrings } from "./strings";

export const signInsSection = { useTitle: () => useStrings().signIns.title, Body: SignIns };

const listTokens = () => call("token.list", {});

function SignIns() {
  const t = useStrings().signIns;
  const query = useQuery(listTokens);
  return (
    <>
      <Intro>{t.intro}</Intro>
      <Answered query={query}>
        {({ tokens }) => (
          <Rows>
            {tokens.map((token) => (
              <TokenRow key={token.tokenId} token={token} onChanged={query.reload} />
            ))}
          </Rows>
        )}
      </Answered>
    </>
  );
}

function TokenRow({ token, onChanged }: { token: TokenInfo; onChanged(): void }) {
  const t = useStrings().signIns;
  const { tokenId, kind, name, createdAt, isOwn } = token;
  // A browser that is signed out can undo nothing, so it is asked first.
  const [asking, setAsking] = useState(false);
  const revoke = () =>
    undoably(t.revoked(name), () => callUndoably("token.revoke", { tokenId }), onChanged).catch(
      showError,
    );

  async function signOut() {
    await call("token.revoke", { tokenId });
    location.reload();
  }

  const title = (
    <>
      {name}
      {isOwn && <Badge tone="success">{t.own}</Badge>}
      {kind === "program" && <Badge>{t.program}</Badge>}
    </>
  );
  const detail = (
    <>
      <RelativeTime time={createdAt} /> · <code>{tokenId}</code>
    </>
  );
  return (
    <Row title={title} detail={detail}>
      <Button size="small" disabled={!useOnline()} onClick={isOwn ? () => setAsking(true) : revoke}>
        {kind === "program" ? t.revoke : t.signOut}
      </Button>
      {asking && (
        <FormDialog
          title={t.signOut}
          danger
          submitLabel={t.signOut}
          onSubmit={signOut}
          onClose={() => setAsking(false)}
        >
          <p>{t.signOutWarning}</p>
        </FormDialog>
      )}
    </Row>
  );
}
