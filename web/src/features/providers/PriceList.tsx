import { ActionButton } from "../../components/ActionButton";
import { Answered } from "../../components/Answered";
import { Intro, Row, Rows } from "../../components/SettingsRows";
import { useQuery } from "../../components/useQuery";
import { call } from "../../state";
import { useStrings } from "./settingsStrings";

const getPrices = () => call("price.get", {});

/** The published list of prices, which a person updates when a new model has none. */
export function PriceList() {
  const t = useStrings().prices;

  const query = useQuery(getPrices);
  const update = () => call("price.update", {}).then(query.reload);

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
              <ActionButton size="small" action={update}>
                {t.update}
              </ActionButton>
            </Row>
          </Rows>
        )}
      </Answered>
    </>
  );
}
