import { Select } from "../../components/Field";
import { Intro, Row, Rows } from "../../components/SettingsRows";
import { useStore } from "../../state";
import { language, theme } from "../../state/preferences";
import { useStrings } from "./strings";

const THEMES = ["system", "light", "dark"] as const;
const LANGUAGES = [
  { value: "en", label: "English" },
  { value: "zh", label: "简体中文" },
] as const;

export const appearanceSection = {
  useTitle: () => useStrings().appearance.title,
  Body: Appearance,
};

function Appearance() {
  const t = useStrings().appearance;
  return (
    <>
      <Intro>{t.intro}</Intro>
      <Rows>
        <Row title={t.theme}>
          <Select
            label={t.theme}
            hideLabel
            value={useStore(theme)}
            options={THEMES.map((value) => ({ value, label: t[value] }))}
            onChange={(value) => theme.set(value)}
          />
        </Row>
        <Row title={t.language}>
          <Select
            label={t.language}
            hideLabel
            value={useStore(language)}
            options={LANGUAGES}
            onChange={(value) => language.set(value)}
          />
        </Row>
      </Rows>
    </>
  );
}
