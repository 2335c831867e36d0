import { useStrings } from "../../../components/callStrings";
import { argumentsOf } from "../../../components/describeCall";
import { formatJson } from "../../../components/format";
import { Output } from "../../../components/Output";
import { useStore } from "../../../state";
import type { ToolRow } from "../../../state/rows";
import type { RowProps } from "../../../state/session";
import { Changes, changesOf } from "./Changes";
import { Sources } from "./Findings";
import { searchFindings } from "./searchFindings";
import styles from "./tools.module.css";

/** What a call was given, and what it has printed or changed. */
export function ToolDetail({ session, row }: RowProps<ToolRow>) {
  const t = useStrings();
  const { call, result } = row;
  const printed = useStore(session.drafts, ({ outputs }) =>
    result ? undefined : outputs.get(call.id),
  );
  if (result && changesOf(result).length > 0) {
    return (
      <>
        {call.name === "bash" && <Given call={call} />}
        <Changes result={result} />
      </>
    );
  }
  const { sources, rest } = searchFindings(result);
  if (sources.length) {
    return (
      <>
        <Given call={call} />
        <Sources sources={sources} />
        {rest && <Output text={rest} />}
      </>
    );
  }
  const output = result?.text ?? printed;
  return (
    <>
      <Given call={call} />
      {output ? (
        <Output text={output} printed live={!result} />
      ) : (
        <p className={styles.silent}>{result ? t.noOutput : t.noOutputYet}</p>
      )}
    </>
  );
}

function Given({ call }: Pick<ToolRow, "call">) {
  const values = argumentsOf(call);
  if (!values) return <Output text={call.arguments} />;
  if (call.name === "apply_patch" && typeof values.input === "string") {
    return <Output text={values.input} />;
  }
  return (
    <dl className={styles.arguments} tabIndex={0}>
      {Object.entries(call.name === "edit" ? withEditsApart(values) : values).map(
        ([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd className={styles.given}>
              {typeof value === "string" ? value : formatJson(value)}
            </dd>
          </div>
        ),
      )}
    </dl>
  );
}

/** In JSON, the texts of several edits would lose their lines. */
function withEditsApart({ edits, ...others }: Record<string, unknown>): Record<string, unknown> {
  if (!Array.isArray(edits)) return edits ? { ...others, edits } : others;
  const parts = edits.flatMap((edit, index) =>
    Object.entries(edit ?? {}).map(([name, value]) => [`${index + 1}. ${name}`, value]),
  );
  return { ...others, ...Object.fromEntries(parts) };
}
