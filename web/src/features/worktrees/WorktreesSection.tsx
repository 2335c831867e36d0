import { Answered } from "../../components/Answered";
import { Intro, Row, Rows } from "../../components/SettingsRows";
import { useQuery } from "../../components/useQuery";
import { Kept, listKept } from "./KeptWorktrees";
import { useStrings } from "./strings";
import styles from "./Worktrees.module.css";

export const worktreesSection = { useTitle: () => useStrings().title, Body: WorktreesSection };

function WorktreesSection() {
  const t = useStrings();
  const query = useQuery(listKept);
  return (
    <>
      <Intro>{t.intro}</Intro>
      <Answered query={query}>
        {(kept) =>
          kept.length === 0 ? (
            <Rows>
              <Row title={t.noneKept} />
            </Rows>
          ) : (
            <div className={styles.kept}>
              {kept.map((worktree) => (
                <Kept key={worktree.path} worktree={worktree} onRemoved={query.reload} />
              ))}
            </div>
          )
        }
      </Answered>
    </>
  );
}
