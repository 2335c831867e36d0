import { Page } from "../../app/Page";
import { Select } from "../../components/Field";
import { useStore } from "../../state";
import { language, theme } from "../../state/preferences";
import { useStrings } from "./strings";

const THEMES = ["system", "light", "dark"] as const;
const LANGUAGES = [
  { value: "en", label: "English" },
  { value: "zh", label: "简体中文" },
] as const;

export default function SettingsPage(_props: { section?: string }) {
  const t = useStrings();
  return (
    <Page title={t.title}>
      <Select
        label={t.theme}
        value={useStore(theme)}
        options={THEMES.map((value) => ({ value, label: t[value] }))}
        onChange={(value) => theme.set(value)}
      />
      <Select
        label={t.language}
        value={useStore(language)}
        options={LANGUAGES}
        onChange={(value) => language.set(value)}
      />
    </Page>
  );
}
