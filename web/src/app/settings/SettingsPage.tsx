import { Boundary } from "../../components/Boundary";
import { Page } from "../../components/Page";
import { defineStrings } from "../../i18n";
import { hrefOf } from "../../state/router";
import styles from "./SettingsPage.module.css";
import { SECTIONS, type Section } from "./sections";

const useStrings = defineStrings(
  {
    title: "Settings",
  },
  {
    title: "设置",
  },
);

export default function SettingsPage({ section: wanted }: { section?: string }) {
  const t = useStrings();
  const sections = Object.entries(SECTIONS);
  const [shown, section] = sections.find(([name]) => name === wanted) ?? sections[0] ?? [];
  return (
    <Page title={t.title}>
      <nav className={styles.tabs} aria-label={t.title}>
        {sections.map(([name, each]) => (
          <Tab key={name} name={name} section={each} current={name === shown} />
        ))}
      </nav>
      <Boundary key={shown}>{section && <section.Body />}</Boundary>
    </Page>
  );
}

function reveal(tab: HTMLElement | null): void {
  tab?.scrollIntoView({ block: "nearest", inline: "center" });
}

function Tab({ name, section, current }: { name: string; section: Section; current: boolean }) {
  return (
    <a
      ref={current ? reveal : undefined}
      href={hrefOf({ page: "settings", section: name })}
      aria-current={current && "page"}
    >
      {section.useTitle()}
    </a>
  );
}
