import type { Methods } from "../../api/types";
import { Answered } from "../../components/Answered";
import { optionsOf, Select } from "../../components/Field";
import { Intro, Row, Rows } from "../../components/SettingsRows";
import { showError } from "../../components/Toast";
import { useQuery } from "../../components/useQuery";
import { call, useOnline } from "../../state";
import { ModelPicker, useChoiceStrings } from "../pickers";
import { useStrings } from "./strings";

export const defaultsSection = { useTitle: () => useStrings().defaults.title, Body: Defaults };

const fetchDefaults = () => call("settings.get", {});

function Defaults() {
  const t = useStrings().defaults;
  const names = useChoiceStrings();
  const offline = !useOnline();
  const query = useQuery(fetchDefaults);
  const change = (changes: Methods["settings.update"]["payload"]) =>
    call("settings.update", changes).then(query.reload, showError);
  return (
    <Answered query={query}>
      {({ model, effort, mode, configFile }) => (
        <>
          <Intro>{t.intro(configFile)}</Intro>
          <Rows>
            <Row title={names.model} detail={model ?? t.noModel}>
              <ModelPicker
                value={model}
                disabled={offline}
                onChange={(model) => change({ model })}
              />
            </Row>
            <Row title={names.effort} detail={t.effortHint}>
              <Select
                label={names.effort}
                hideLabel
                value={effort}
                options={optionsOf(names.efforts)}
                disabled={offline}
                onChange={(effort) => change({ effort })}
              />
            </Row>
            <Row title={names.mode} detail={names.modeHints[mode]}>
              <Select
                label={names.mode}
                hideLabel
                value={mode}
                options={optionsOf(names.modes)}
                disabled={offline}
                onChange={(mode) => change({ mode })}
              />
            </Row>
          </Rows>
        </>
      )}
    </Answered>
  );
}
