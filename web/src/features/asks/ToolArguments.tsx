import { Fragment } from "react";
import { Diff } from "../../components/Diff";
import { argumentsOf } from "../../components/describeCall";
import { formatJson } from "../../components/format";
import { revealInvisible } from "../../components/revealInvisible";
import styles from "./AskCard.module.css";

/** JavaScript may round a number this long, and what shows must be what the tool gets. */
const LONG_NUMBER = /\d{16}/;

/** All the arguments of a call that asks. Texts keep their lines, and a replacement is a diff. */
export function ToolArguments({ tool, json }: { tool: string; json: string }) {
  const values = LONG_NUMBER.test(json) ? null : argumentsOf({ arguments: json });
  if (!values) return <pre className={styles.target}>{revealInvisible(json)}</pre>;
  return tool === "edit" ? <Edit values={values} /> : <Values values={values} />;
}

interface ValuesProps {
  values: Record<string, unknown>;
}

function Values({ values }: ValuesProps) {
  const entries = Object.entries(values);
  if (entries.length === 0) return null;
  return (
    <dl className={styles.arguments}>
      {entries.map(([name, value]) => (
        <Fragment key={name}>
          <dt>{revealInvisible(name)}</dt>
          <dd>
            <pre className={styles.target}>
              {revealInvisible(typeof value === "string" ? value : formatJson(value))}
            </pre>
          </dd>
        </Fragment>
      ))}
    </dl>
  );
}

/** A hook asks before the file has been read, so the host has no diff to send yet. */
function Edit({ values }: ValuesProps) {
  const { edits, ...shared } = values;
  if (Array.isArray(edits)) {
    return (
      <>
        <Edit values={shared} />
        {edits.map((edit, index) => (
          <Edit key={index} values={{ ...edit }} />
        ))}
      </>
    );
  }
  const { old_string: before, new_string: after, ...others } = values;
  if (typeof before !== "string" || typeof after !== "string") return <Values values={values} />;
  return (
    <>
      <Values values={others} />
      <Diff diff={replacement(before, after)} numbered={false} />
    </>
  );
}

function replacement(before: string, after: string): string {
  const signed = (sign: string, text: string) =>
    text
      ? revealInvisible(text)
          .split("\n")
          .map((line) => sign + line)
      : [];
  const [removed, added] = [signed("-", before), signed("+", after)];
  return [`@@ -1,${removed.length} +1,${added.length} @@`, ...removed, ...added].join("\n");
}
