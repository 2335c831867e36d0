import { showError, showNews } from "../../components/Toast";
import { call } from "../../state";
import { useStrings } from "./strings";

/** Gives a function that, after a session was deleted, names the ref with its worktree's work. */
export function useAnnounceKeptWork(): (path: string) => void {
  const t = useStrings();
  return (path) => {
    call("worktree.list", {}).then(({ worktrees }) => {
      const left = worktrees.find((each) => each.path === path);
      if (left?.kept && left.sessionIds.length === 0) showNews(t.keptNews(left.kept));
    }, showError);
  };
}
