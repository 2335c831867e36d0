import { X } from "lucide-react";
import { lazy } from "react";
import { narrow } from "../../app/layout";
import { Boundary } from "../../components/Boundary";
import { IconButton } from "../../components/Button";
import { Dialog } from "../../components/Dialog";
import { useStore } from "../../state";
import { openPanel, type Panel } from "./panel";
import styles from "./SessionPage.module.css";
import { useStrings } from "./strings";

const DeveloperPanel = lazy(() => import("../developer/DeveloperPanel"));

function contentOf(panel: Panel) {
  switch (panel.name) {
    case "developer":
      return <DeveloperPanel />;
  }
}

export function SidePanel() {
  const t = useStrings();
  const panel = useStore(openPanel);
  const isNarrow = useStore(narrow);
  if (!panel) return null;
  const title = t[panel.name];
  const close = () => openPanel.set(null);
  const content = <Boundary key={panel.name}>{contentOf(panel)}</Boundary>;
  if (isNarrow) {
    return (
      <Dialog title={title} onClose={close}>
        {content}
      </Dialog>
    );
  }
  return (
    <section className={styles.panel} aria-label={title}>
      <div className={styles.panelHeader}>
        <h2>{title}</h2>
        <IconButton label={t.closePanel} icon={<X />} onClick={close} />
      </div>
      <div className={styles.panelBody}>{content}</div>
    </section>
  );
}
