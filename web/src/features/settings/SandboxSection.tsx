import { Badge } from "../../components/Badge";
import { Intro, Row, Rows } from "../../components/SettingsRows";
import { Loading } from "../../components/Spinner";
import { host, useStore } from "../../state";
import { useStrings } from "./strings";

export const sandboxSection = { useTitle: () => useStrings().sandbox.title, Body: Sandbox };

function Sandbox() {
  const t = useStrings().sandbox;
  const state = useStore(host.connection, ({ description }) => description?.sandbox);
  if (!state) return <Loading />;
  return (
    <>
      <Intro>{t.intro}</Intro>
      <Rows>
        <Row title={t.title} detail={state.available ? t.onDetail : t.offDetail}>
          <Badge tone={state.available ? "success" : "danger"}>
            {state.available ? t.on : t.off}
          </Badge>
        </Row>
        {state.reason && <Row title={t.reason} detail={state.reason} />}
        {state.available && (
          <Row title={t.network} detail={state.networkProblem ? t.noNetwork : t.networkDetail}>
            <Badge tone={state.networkProblem ? "danger" : "success"}>
              {state.networkProblem ? t.unavailable : t.available}
            </Badge>
          </Row>
        )}
        {state.networkProblem && <Row title={t.reason} detail={state.networkProblem} />}
      </Rows>
    </>
  );
}
