import { X } from "lucide-react";
import { type KeyboardEvent, useEffect, useRef, useState } from "react";
import { Boundary } from "../../components/Boundary";
import { IconButton } from "../../components/Button";
import { Dialog } from "../../components/Dialog";
import type { PanelProps } from "../../components/definePanel";
import { isComposing } from "../../components/keys";
import { useStore } from "../../state";
import { narrow } from "../../state/layout";
import { closePanelOnLeaving, openPanel, type PanelName } from "../../state/panel";
import type { Session } from "../../state/session";
import { PANELS } from "./panels";
import styles from "./SessionPage.module.css";
import { useStrings } from "./strings";

function close() {
  openPanel.set(null);
}

function closeOnEscape(event: KeyboardEvent) {
  if (event.key === "Escape" && !event.defaultPrevented && !isComposing(event)) close();
}

export function SidePanel({ session }: { session: Session }) {
  const panel = useStore(openPanel);
  useEffect(() => closePanelOnLeaving, []);
  return panel && <OpenPanel key={panel.name} session={session} {...panel} />;
}

function OpenPanel({ name, ...props }: PanelProps & { name: PanelName }) {
  const t = useStrings();
  const { useTitle, Body } = PANELS[name];
  const title = useTitle();
  const isNarrow = useStore(narrow);
  const section = useRef<HTMLElement>(null);
  const [opener] = useState(document.activeElement);
  useEffect(() => {
    section.current?.focus();
    return () => {
      const focusWasLost = document.activeElement === document.body;
      if (focusWasLost && opener instanceof HTMLElement) opener.focus({ preventScroll: true });
    };
  }, [opener]);
  const content = (
    <Boundary>
      <Body {...props} />
    </Boundary>
  );
  if (isNarrow) {
    return (
      <Dialog title={title} onClose={close}>
        {content}
      </Dialog>
    );
  }
  return (
    <section
      ref={section}
      className={styles.panel}
      aria-label={title}
      tabIndex={-1}
      onKeyDown={closeOnEscape}
    >
      <div className={styles.panelHeader}>
        <h2>{title}</h2>
        <IconButton label={t.closePanel} icon={<X />} onClick={close} />
      </div>
      <div className={styles.panelBody}>{content}</div>
    </section>
  );
}
