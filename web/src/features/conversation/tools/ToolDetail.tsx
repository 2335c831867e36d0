import { useStrings } from "../../../components/callStrings";
import { Diff } from "../../../components/Diff";
import { argumentsOf } from "../../../components/describeCall";
import { formatJson } from "../../../components/format";
import { Output } from "../../../components/Output";
import { useStore } from "../../../state";
import type { ToolRow } from "../../../state/rows";
import type { RowProps } from "../../../state/session";
import { Pictures } from "../Pictures";
import styles from "./tools.module.css";

/** What a call was given, and what it has printed or changed. */
export function ToolDetail({ session, row }: RowProps<ToolRow>) {
  const t = useStrings();
  const { call, result } = row;
  const printed = useStore(session.drafts, ({ outputs }) =>
    result ? undefined : outputs.get(call.id),
  );
  if (result?.change?.diff && result.state === "done") {
    return (
      <>
        <code className={styles.given}>{result.change.path}</code>
        <Diff diff={result.change.diff} />
      </>
    );
  }
  const output = result?.text ?? printed;
  return (
    <>
      <Given call={call} />
      {output ? (
        <Output text={output} live={!result} />
      ) : (
        <p className={styles.silent}>{result ? t.noOutput : t.noOutputYet}</p>
      )}
      {result && <Pictures images={result.images} />}
    </>
  );
}

function Given({ call }: Pick<ToolRow, "call">) {
  const values = argumentsOf(call);
  if (!values) return <Output text={call.arguments} />;
  return (
    <dl className={styles.arguments} tabIndex={0}>
      {Object.entries(values).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd className={styles.given}>{typeof value === "string" ? value : formatJson(value)}</dd>
        </div>
      ))}
    </dl>
  );
}
