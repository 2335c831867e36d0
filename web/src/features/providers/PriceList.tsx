import { Answered } from "../../components/Answered";
import { Button } from "../../components/Button";
import { Intro, Row, Rows } from "../../components/SettingsRows";
import { useAction } from "../../components/useAction";
import { useQuery } from "../../components/useQuery";
import { call, useOnline } from "../../state";
import { useStrings } from "./settingsStrings";

const getPrices = () => call("price.get", {});

/** The published list of prices, which a person updates when a new model has none. */
export function PriceList() {
  const t = useStrings().prices;
  const offline = !useOnline();
  const query = useQuery(getPrices);
  const { busy, run } = useAction();

  async function update() {
    if (await run(() => call("price.update", {}))) query.reload();
  }

  return (
    <>
      <Intro>{t.intro}</Intro>
      <Answered query={query}>
        {({ models, updatedAt }) => (
          <Rows>
            <Row
              title={t.title}
              detail={updatedAt ? t.downloaded(models, new Date(updatedAt)) : t.bundled(models)}
            >
              <Button size="small" busy={busy} disabled={offline} onClick={update}>
                {t.update}
              </Button>
            </Row>
          </Rows>
        )}
      </Answered>
    </>
  );
}
