import { GitBranch } from "lucide-react";
import { Answered } from "../../components/Answered";
import { Stack } from "../../components/Cards";
import type { PanelProps } from "../../components/definePanel";
import { EmptyState } from "../../components/EmptyState";
import { BranchCard } from "./BranchCard";
import { CommitCard } from "./CommitCard";
import { PullCard } from "./PullCard";
import { useGitStatus } from "./status";
import { useStrings } from "./strings";

export default function GitPanel({ session }: PanelProps) {
  const t = useStrings();
  return (
    <Answered query={useGitStatus(session)}>
      {(status) =>
        status.root ? (
          <Stack>
            <BranchCard session={session} status={status} />
            <CommitCard session={session} status={status} />
            {status.push && <PullCard session={session} status={status} target={status.push} />}
          </Stack>
        ) : (
          <EmptyState icon={<GitBranch />} title={t.noRepository} />
        )
      }
    </Answered>
  );
}
