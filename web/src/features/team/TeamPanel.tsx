import { Users } from "lucide-react";
import { useEffect, useMemo } from "react";
import type { PanelProps } from "../../components/definePanel";
import { EmptyState } from "../../components/EmptyState";
import { Loading } from "../../components/Spinner";
import { host, useStore } from "../../state";
import { AskCard } from "../asks";
import { MemberRow } from "./MemberRow";
import { Overview } from "./Overview";
import { steps } from "./steps";
import { useStrings } from "./strings";
import styles from "./Team.module.css";
import { type Member, teamOf } from "./tree";

export default function TeamPanel({ session }: PanelProps) {
  const t = useStrings();
  const list = useStore(host.list);
  const members = useMemo(() => teamOf(session.id, list), [session.id, list]);
  if (!list.loaded) return <Loading />;
  if (members.length < 2) return <EmptyState icon={<Users />} title={t.none} text={t.noneHint} />;
  return <Team members={members} currentId={session.id} />;
}

function Team({ members, currentId }: { members: Member[]; currentId: string }) {
  const t = useStrings();

  const sessions = members.map(({ session }) => session);
  const ids = sessions.map(({ sessionId }) => sessionId).join();
  useEffect(() => steps.follow(ids.split(",")), [ids]);
  useEffect(() => () => steps.follow([]), []);
  return (
    <div className={styles.team}>
      <Overview sessions={sessions} />
      <ul className={styles.members} aria-label={t.members}>
        {members.map(({ session, branches }, index) => (
          <MemberRow
            key={session.sessionId}
            session={session}
            rails={branches.map((goesOn) => (goesOn ? "|" : " ")).join("")}
            hasChildren={members[index + 1]?.session.parentId === session.sessionId}
            current={session.sessionId === currentId}
          />
        ))}
      </ul>
      {asksElsewhere(members, currentId).map((ask) => (
        <AskCard key={ask.askId} ask={ask} />
      ))}
    </div>
  );
}

/** The page itself shows the asks of its session and of that one's descendants. */
function asksElsewhere(members: Member[], currentId: string) {
  const onPage = new Set<string | null>([currentId]);
  for (const { session } of members) {
    if (onPage.has(session.parentId)) onPage.add(session.sessionId);
  }
  return members.flatMap(({ session }) => (onPage.has(session.sessionId) ? [] : session.asks));
}
