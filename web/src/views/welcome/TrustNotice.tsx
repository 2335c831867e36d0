import { ShieldQuestionMark } from "lucide-react";
import { Button } from "../../components/Button";
import { Notice } from "../../components/Notice";
import { folderName } from "../../components/paths";
import { useAction } from "../../components/useAction";
import { call } from "../../state";
import { useStrings } from "./strings";

export function TrustNotice({ path, onTrusted }: { path: string; onTrusted(): void }) {
  const t = useStrings();
  const { busy, run } = useAction();
  const trust = () => run(() => call("folder.trust", { path }).then(onTrusted));
  return (
    <Notice
      tone="attention"
      icon={<ShieldQuestionMark />}
      action={
        <Button size="small" busy={busy} onClick={trust}>
          {t.trust}
        </Button>
      }
    >
      {t.untrusted(folderName(path))}
    </Notice>
  );
}
