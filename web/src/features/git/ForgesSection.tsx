import { Trash2 } from "lucide-react";
import { Answered } from "../../components/Answered";
import { IconButton } from "../../components/Button";
import { Intro, Row, Rows } from "../../components/SettingsRows";
import { showError } from "../../components/Toast";
import { undoably } from "../../components/undo";
import { useQuery } from "../../components/useQuery";
import { call, callUndoably } from "../../state";
import { AddForge } from "./AddForge";
import { useStrings } from "./strings";

const listForges = () => call("forge.list", {});

export default function ForgesSection() {
  const t = useStrings();
  const query = useQuery(listForges);
  const remove = (host: string) =>
    undoably(t.removed(host), () => callUndoably("forge.remove", { host }), query.reload);
  return (
    <>
      <Intro action={<AddForge onAdded={query.reload} />}>{t.forgesIntro}</Intro>
      <Answered query={query}>
        {({ forges }) => (
          <Rows>
            <Row title="github.com" detail={t.ghHint} />
            {forges.map(({ host, kind, url }) => (
              <Row key={host} title={host} detail={`${t.kinds[kind]} · ${url}`}>
                <IconButton
                  label={t.remove(host)}
                  icon={<Trash2 />}
                  onClick={() => remove(host).catch(showError)}
                />
              </Row>
            ))}
          </Rows>
        )}
      </Answered>
    </>
  );
}
