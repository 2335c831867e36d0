import { PanelLeft } from "lucide-react";
import { useCallback, useEffect, useLayoutEffect, useRef, useState } from "react";
import { VList, type VListHandle } from "virtua";
import type { ReviewFile, ReviewListing } from "../../../api/types";
import { IconButton } from "../../../components/Button";
import { LineCounts } from "../../../components/LineCounts";
import { keep, keptValue, useKept } from "../../../state/kept";
import { useReview } from "./context";
import { FileCard } from "./FileCard";
import { FileList } from "./FileList";
import styles from "./review.module.css";
import { useStrings } from "./strings";

/** In a narrower review the list covers the diffs. The style sheet uses the same width. */
const ROOM_FOR_LIST = 640;
/** Files this near to the screen are fetched, in pixels. */
const AHEAD = 1200;

/** By path, the version that was viewed. So the mark goes when the file changes again. */
type Viewed = Record<string, string>;

function isRoomy(body: HTMLElement | null): boolean {
  return (body?.clientWidth ?? 0) >= ROOM_FOR_LIST;
}

/** The list of a review's files, beside their diffs. It starts at the file `path`, if given. */
export function Files({ listing, path }: { listing: ReviewListing; path?: string }) {
  const t = useStrings();
  const { files, total } = listing;
  const { session, compare } = useReview();
  const viewedKey = `viewed.${session.id}.${compare.kind}.${compare.turn ?? ""}`;
  const [viewed] = useKept<Viewed>(viewedKey, {});
  const [toggled, setToggled] = useState<ReadonlyMap<string, boolean>>(new Map());
  const [current, setCurrent] = useState(0);
  const [hasRoom, setHasRoom] = useState(false);
  const [listBeside, setListBeside] = useState(true);
  const [listOver, setListOver] = useState(false);
  const body = useRef<HTMLDivElement>(null);
  const diffs = useRef<VListHandle>(null);

  const showsList = hasRoom ? listBeside : listOver;
  const setShowsList = hasRoom ? setListBeside : setListOver;
  const isViewed = (file: ReviewFile) => viewed[file.path] === file.version;

  const setOpen = useCallback(
    (file: ReviewFile, isOpen: boolean | undefined) => {
      setToggled((before) => {
        const after = new Map(before);
        if (isOpen === undefined) after.delete(file.path);
        else after.set(file.path, isOpen);
        return after;
      });
      // Folding a file from its stuck header must not skip the files below it.
      const [list, index] = [diffs.current, files.indexOf(file)];
      if (list && list.getItemOffset(index) < list.scrollOffset) list.scrollToIndex(index);
    },
    [files],
  );

  const setViewed = useCallback(
    (file: ReviewFile, isViewed: boolean) => {
      const version = isViewed ? file.version : undefined;
      keep(viewedKey, { ...keptValue<Viewed>(viewedKey), [file.path]: version });
      setOpen(file, undefined);
    },
    [viewedKey, setOpen],
  );

  function goTo(wanted: string | undefined) {
    // Git names a file from the repository's root, which may be above the session's folder.
    const file =
      files.find(({ path, movedFrom }) => path === wanted || movedFrom === wanted) ??
      files.find(({ path }) => wanted?.endsWith(`/${path}`) || path.endsWith(`/${wanted}`));
    if (!file) return;
    const index = files.indexOf(file);
    setToggled(new Map(toggled).set(file.path, true));
    setCurrent(index);
    diffs.current?.scrollToIndex(index);
    setListOver(false);
  }

  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setHasRoom(isRoomy(body.current)));
    if (body.current) observer.observe(body.current);
    setHasRoom(isRoomy(body.current));
    return () => observer.disconnect();
  }, []);
  useEffect(() => goTo(path), [path]);

  return (
    <>
      <div className={styles.summary}>
        <IconButton
          size="small"
          label={t.fileList}
          icon={<PanelLeft />}
          aria-pressed={showsList}
          onClick={() => setShowsList(!showsList)}
        />
        <strong>{t.changed(total)}</strong> <LineCounts files={files} />
        <span>{t.viewedCount(files.filter(isViewed).length, files.length)}</span>
      </div>
      {total > files.length && <p className={styles.note}>{t.unlisted(total - files.length)}</p>}
      <div ref={body} className={styles.body}>
        {showsList && (
          <FileList {...{ files, isViewed }} current={files[current]?.path} onChoose={goTo} />
        )}
        <VList
          ref={diffs}
          className={styles.scroller}
          role="group"
          aria-label={t.diffs}
          data={files}
          bufferSize={AHEAD}
          onScroll={(offset) => setCurrent(diffs.current?.findItemIndex(offset + 1) ?? 0)}
        >
          {(file) => (
            <FileCard
              key={file.path}
              file={file}
              isOpen={toggled.get(file.path) ?? !(file.generated || isViewed(file))}
              isViewed={isViewed(file)}
              onOpen={setOpen}
              onViewed={setViewed}
            />
          )}
        </VList>
      </div>
    </>
  );
}
