import { X } from "lucide-react";
import { type KeyboardEvent, useEffect, useRef, useState } from "react";
import { Boundary } from "../../components/Boundary";
import { IconButton } from "../../components/Button";
import { classes } from "../../components/classes";
import { Dialog } from "../../components/Dialog";
import type { PanelProps } from "../../components/definePanel";
import { isComposing } from "../../components/keys";
import { useStore } from "../../state";
import { narrow } from "../../state/layout";
import { closePanelOnLeaving, openPanel, type PanelName } from "../../state/panel";
import { Saved } from "../../state/saved";
import type { Session } from "../../state/session";
import { PanelResizer } from "./PanelResizer";
import { PANELS } from "./panels";
import styles from "./SessionPage.module.css";
import { useStrings } from "./strings";

/** How much of the page's width a wide panel takes, in per cent. */
const wideShare = new Saved("panel.share", 66);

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
  const { useTitle, Body, fills } = PANELS[name];
  const title = useTitle();
  const isNarrow = useStore(narrow);
  const share = useStore(wideShare);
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
      <Dialog title={title} fills={fills} onClose={close}>
        {content}
      </Dialog>
    );
  }
  return (
    <section
      ref={section}
      className={classes(styles.panel, fills && styles.fills)}
      style={fills ? { width: `${share}%` } : undefined}
      aria-label={title}
      tabIndex={-1}
      onKeyDown={closeOnEscape}
    >
      <div className={styles.panelHeader}>
        <h2>{title}</h2>
        <IconButton label={t.closePanel} icon={<X />} onClick={close} />
      </div>
      <div className={styles.panelBody}>{content}</div>
      {fills && <PanelResizer share={share} onChange={(value) => wideShare.set(value)} />}
    </section>
  );
}
