import { Columns2, FileDiff, History, Info, RefreshCw } from "lucide-react";
import { useCallback, useEffect, useMemo, useState } from "react";
import type { Comparison } from "../../../api/types";
import { Answered } from "../../../components/Answered";
import { IconButton } from "../../../components/Button";
import type { PanelProps } from "../../../components/definePanel";
import { EmptyState } from "../../../components/EmptyState";
import { Select } from "../../../components/Field";
import { Notice } from "../../../components/Notice";
import { showError } from "../../../components/Toast";
import { undoably } from "../../../components/undo";
import { useQuery } from "../../../components/useQuery";
import { call, useStore } from "../../../state";
import { narrow } from "../../../state/layout";
import { Saved } from "../../../state/saved";
import { RestoreReport } from "../Restore";
import { CompareChoice } from "./CompareChoice";
import { ReviewContext, type ReviewScope } from "./context";
import { Files } from "./Files";
import { Reverts, revert } from "./Reverts";
import styles from "./review.module.css";
import { useStrings } from "./strings";

const sideBySide = new Saved("review.sideBySide", false);

/** The review of the turn that starts at `entry`, or without one of what `compare` names. */
export default function ChangesPanel({ session, entry, path, ...asked }: PanelProps) {
  const t = useStrings();
  const sessionId = session.id;
  const kind = asked.compare ?? "session";
  const [chosenBase, setBase] = useState<string | null>(null);
  const base = kind === "branch" ? chosenBase : null;
  const compare: Comparison = useMemo(
    () => ({ kind, turn: entry ?? null, base }),
    [kind, entry, base],
  );
  const isNarrow = useStore(narrow);
  const isSplit = useStore(sideBySide) && !isNarrow;

  const revision = useStore(session.revisions, ({ files }) => files);
  const [reloads, setReloads] = useState(0);
  const reload = useCallback(() => setReloads((count) => count + 1), []);
  useEffect(() => {
    // The person may have been away in an editor.
    addEventListener("focus", reload);
    return () => removeEventListener("focus", reload);
  }, [reload]);
  const query = useQuery(
    useCallback(
      async () => ({ compare, listing: await call("review.list", { sessionId, compare }) }),
      [sessionId, compare, revision, reloads],
    ),
  );
  const { value: whole } = useQuery(
    useCallback(
      () => call("changes.list", { sessionId, withFiles: false }),
      [sessionId, revision, reloads],
    ),
  );
  // The files of another comparison must not show under this one's name.
  const listing = query.value?.compare === compare ? query.value.listing : undefined;

  const scope: ReviewScope = useMemo(
    () => ({
      session,
      compare,
      isSplit,
      revert({ path, movedFrom }, version, hunk) {
        const request = { sessionId, compare, path, movedFrom, version, hunk };
        undoably(t.reverted(path, hunk !== undefined), () => revert(request), reload).catch(
          (error) => {
            showError(error);
            reload();
          },
        );
      },
    }),
    [session, compare, isSplit, t, reload],
  );

  return (
    <div className={styles.review}>
      <div className={styles.toolbar}>
        <CompareChoice session={session} turns={whole?.turns ?? []} compare={compare} />
        {listing?.base && (
          <Select
            label={t.base}
            hideLabel
            value={listing.base}
            options={[...new Set([listing.base, ...listing.branches])].map((value) => ({
              value,
              label: t.against(value),
            }))}
            onChange={setBase}
          />
        )}
        {!isNarrow && (
          <IconButton
            label={t.sideBySide}
            icon={<Columns2 />}
            aria-pressed={isSplit}
            onClick={() => sideBySide.set(!isSplit)}
          />
        )}
        <IconButton label={t.refresh} icon={<RefreshCw />} onClick={reload} />
      </div>
      <div className={styles.notices}>
        {whole?.lastRestore && (
          <Notice icon={<History />}>
            <RestoreReport
              session={session}
              {...whole.lastRestore}
              canGoOn={whole.canRestoreRest}
            />
          </Notice>
        )}
        {listing?.warnings.map((warning) => (
          <Notice key={warning} icon={<Info />}>
            {warning}
          </Notice>
        ))}
        {!listing && <Answered query={{ ...query, value: undefined }}>{() => null}</Answered>}
      </div>
      {listing?.total === 0 && (
        <EmptyState icon={<FileDiff />} title={t.none} text={t.noneHints[kind]} />
      )}
      {listing && listing.total > 0 && (
        <ReviewContext value={scope}>
          <Files listing={listing} path={path} />
        </ReviewContext>
      )}
      <Reverts sessionId={sessionId} onUndone={reload} />
    </div>
  );
}
