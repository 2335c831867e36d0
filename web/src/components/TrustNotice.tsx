import { ShieldQuestionMark } from "lucide-react";
import { defineStrings } from "../i18n";
import { call } from "../state";
import { ActionButton } from "./ActionButton";
import { Notice } from "./Notice";
import { baseName } from "./paths";

const useStrings = defineStrings(
  {
    trust: "Trust",
    untrusted: (name: string) =>
      `“${name}” has its own settings, which can run code and change providers or permissions. They are ignored until you trust it.`,
  },
  {
    trust: "信任",
    untrusted: (name) =>
      `“${name}”带有自己的设置，可运行代码、更改服务商或权限。信任之前，这些设置不会生效。`,
  },
);

export function TrustNotice({ path, onTrusted }: { path: string; onTrusted(): void }) {
  const t = useStrings();
  const trust = () => call("folder.trust", { path }).then(onTrusted);
  return (
    <Notice
      tone="attention"
      icon={<ShieldQuestionMark />}
      action={
        <ActionButton size="small" action={trust}>
          {t.trust}
        </ActionButton>
      }
    >
      {t.untrusted(baseName(path))}
    </Notice>
  );
}
