import { CircleDot, GitPullRequest } from "lucide-react";
import { useCallback, useState } from "react";
import { Answered } from "../../components/Answered";
import { Button } from "../../components/Button";
import { Detail } from "../../components/Cards";
import { TextField } from "../../components/Field";
import { FormDialog } from "../../components/Form";
import { useQuery } from "../../components/useQuery";
import { call } from "../../state";
import { UnknownForge } from "./AddForge";
import { useChipStrings } from "./GitChip";
import styles from "./git.module.css";
import { useStrings } from "./strings";

interface IssuesDialogProps {
  cwd: string;
  onChoose(number: number): Promise<unknown>;
  onClose(): void;
}

export default function IssuesDialog({ cwd, onChoose, onClose }: IssuesDialogProps) {
  const t = useStrings();
  const query = useQuery(useCallback(() => call("forge.issues", { cwd }), [cwd]));
  const [typed, setTyped] = useState("");
  const number = Number(/^#?(\d+)$/.exec(typed.trim())?.[1]);
  const words = number ? "" : typed.trim().toLowerCase();
  return (
    <FormDialog
      title={useChipStrings().fromForge}
      submitLabel={t.start}
      disabled={!number}
      onSubmit={() => onChoose(number)}
      onClose={onClose}
    >
      <TextField
        label={t.numberOrWords}
        hint={t.startHint}
        value={typed}
        onChange={({ target }) => setTyped(target.value)}
      />
      <Answered query={query}>
        {({ issues, unknownHost }) =>
          unknownHost ? (
            <UnknownForge host={unknownHost} onAdded={query.reload} />
          ) : (
            <div className={styles.choices}>
              {issues.length === 0 && <Detail>{t.nothingOpen}</Detail>}
              {issues
                .filter(({ title }) => title.toLowerCase().includes(words))
                .map((issue) => (
                  <Button
                    key={issue.number}
                    variant="ghost"
                    className={styles.issue}
                    icon={issue.isPull ? <GitPullRequest /> : <CircleDot />}
                    aria-pressed={issue.number === number}
                    onClick={() => setTyped(`#${issue.number}`)}
                  >
                    <span>
                      #{issue.number} {issue.title}
                    </span>
                  </Button>
                ))}
            </div>
          )
        }
      </Answered>
    </FormDialog>
  );
}
