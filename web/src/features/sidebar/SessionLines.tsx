import { useEffect, useRef, useState } from "react";
import { VList, type VListHandle } from "virtua";
import { Button } from "../../components/Button";
import { lazyPart } from "../../components/lazyPart";
import { Notice } from "../../components/Notice";
import { host, useOnline, useStore } from "../../state";
import { route, sessionIdIn } from "../../state/router";
import { GroupLine } from "./GroupLine";
import styles from "./lines.module.css";
import type { Line } from "./outline";
import type { Intent } from "./SessionDialog";
import { SessionLine } from "./SessionLine";
import { useStrings } from "./strings";
import { setOpen, showMore, useLines } from "./visibleLines";

const SessionDialog = lazyPart(() => import("./SessionDialog"));

/** Renders only the lines in view, so a session that is not among them costs nothing. */
export function SessionLines() {
  const t = useStrings();
  const current = useStore(route, sessionIdIn);
  const lines = useLines(current);
  const loaded = useStore(host.list, (list) => list.loaded);
  const error = useStore(host.list, (list) => list.error);
  const online = useOnline();
  const list = useRevealed(lines, current);
  const [intent, setIntent] = useState<Intent | null>(null);

  function render(line: Line) {
    switch (line.kind) {
      case "group":
        return <GroupLine key={line.key} line={line} onToggle={setOpen} />;
      case "session":
        return (
          <SessionLine
            key={line.key}
            session={line.session}
            depth={line.depth}
            askedBelow={line.askedBelow}
            current={line.key === current}
            online={online}
            onIntent={setIntent}
          />
        );
      case "more":
        return (
          <button
            key={line.key}
            type="button"
            className={styles.more}
            onClick={() => showMore(line.group)}
          >
            {t.more(line.hidden)}
          </button>
        );
    }
  }

  if (error && !loaded) {
    const retry = (
      <Button size="small" onClick={() => host.list.loader.ensure()}>
        {t.retry}
      </Button>
    );
    return (
      <Notice className={styles.note} action={retry}>
        {error}
      </Notice>
    );
  }
  if (loaded && lines.length === 0) return <p className={styles.note}>{t.none}</p>;
  return (
    <>
      <VList ref={list} className={styles.lines} data={lines}>
        {render}
      </VList>
      {intent && <SessionDialog {...intent} onClose={() => setIntent(null)} />}
    </>
  );
}

/** Scrolls to a session once when it is opened, and not again as the list changes. */
function useRevealed(lines: Line[], sessionId: string | undefined) {
  const list = useRef<VListHandle>(null);
  const revealed = useRef<string>(undefined);
  useEffect(() => {
    if (revealed.current === sessionId) return;
    const index = lines.findIndex(({ key }) => key === sessionId);
    revealed.current = index < 0 ? undefined : sessionId;
    if (index >= 0) list.current?.scrollToIndex(index, { align: "nearest" });
  }, [lines, sessionId]);
  return list;
}
