import { Puzzle, RotateCw, SquareSlash, Wrench } from "lucide-react";
import { useCallback } from "react";
import type {
  Command,
  ExtensionInfo,
  ExtensionProblem,
  SessionExtensions,
  TemplateInfo,
} from "../../api/types";
import { ActionButton } from "../../components/ActionButton";
import { Answered } from "../../components/Answered";
import { Badge, type Tone } from "../../components/Badge";
import { Card, Detail, Part, Place, Stack, Term, Toolbar } from "../../components/Cards";
import type { PanelProps } from "../../components/definePanel";
import { EmptyState } from "../../components/EmptyState";
import { Notice } from "../../components/Notice";
import { TrustNotice } from "../../components/TrustNotice";
import { useOnChange } from "../../components/useOnChange";
import { useWorkQuery } from "../../components/useQuery";
import { call, useStore } from "../../state";
import { useStrings } from "./strings";

export default function ExtensionsPanel({ session }: PanelProps) {
  const t = useStrings();
  const sessionId = session.id;
  const query = useWorkQuery(
    session,
    useCallback(() => call("extension.list", { sessionId }), [sessionId]),
  );
  const lastNotice = useStore(
    session,
    ({ rows }) => rows.findLast(({ kind }) => kind === "notice")?.seq,
  );
  // A notice may tell of a new diagnostic.
  useOnChange(lastNotice, query.reload);
  return (
    <Stack>
      <Toolbar text={t.intro}>
        <ActionButton
          size="small"
          icon={<RotateCw />}
          action={() => call("extension.reload", { sessionId }).then(query.reload)}
        >
          {t.reload}
        </ActionButton>
      </Toolbar>
      <Answered query={query}>
        {(listed) => <Listing listed={listed} onTrusted={query.reload} />}
      </Answered>
    </Stack>
  );
}

function Listing({ listed, onTrusted }: { listed: SessionExtensions; onTrusted(): void }) {
  const t = useStrings();
  const { extensions, templates, untrusted } = listed;
  if (extensions.length + templates.length + untrusted.length === 0) {
    return <EmptyState icon={<Puzzle />} title={t.none} text={t.noneHint} />;
  }
  return (
    <>
      {untrusted.map((path) => (
        <TrustNotice key={path} path={path} onTrusted={onTrusted} />
      ))}
      {extensions.map((extension) => (
        <ExtensionCard key={extension.location} extension={extension} />
      ))}
      {templates.map((template) => (
        <TemplateCard key={template.file} template={template} />
      ))}
    </>
  );
}

function ExtensionCard({ extension }: { extension: ExtensionInfo }) {
  const t = useStrings();
  const { name, source, location, error, tools, commands, sections, hooks } = extension;
  const diagnostics = new Map(extension.diagnostics.map((one) => [JSON.stringify(one), one]));
  const badge = <Badge tone={error ? "danger" : "success"}>{error ? t.failed : t.loaded}</Badge>;
  return (
    <Card title={name} badge={badge}>
      <Detail>
        {t.sources[source]} · <Place file={location} />
      </Detail>
      {hooks.length > 0 && <Detail>{t.hooks(hooks)}</Detail>}
      {sections.length > 0 && <Detail>{t.sections(sections)}</Detail>}
      {error && <Problem tone="danger" problem={error} />}
      {[...diagnostics].map(([key, problem]) => (
        <Problem key={key} tone="neutral" problem={problem} />
      ))}
      {tools.length > 0 && (
        <Part icon={<Wrench />} title={t.tools} facts={tools.length}>
          {tools.map(({ name, description, readOnly }) => (
            <Term key={name} name={name} about={readOnly ? t.readOnly(description) : description} />
          ))}
        </Part>
      )}
      {commands.length > 0 && (
        <Part icon={<SquareSlash />} title={t.commands} facts={commands.length}>
          {commands.map((command) => (
            <Term key={command.name} name={usageOf(command)} about={command.description} />
          ))}
        </Part>
      )}
    </Card>
  );
}

function TemplateCard({ template: { command, file, error } }: { template: TemplateInfo }) {
  const t = useStrings();
  return (
    <Card title={usageOf(command)} badge={<Badge>{t.template}</Badge>}>
      {command.description && <Detail>{command.description}</Detail>}
      <Detail>
        <Place file={file} />
      </Detail>
      {error && <Problem tone="danger" problem={error} />}
    </Card>
  );
}

function Problem({ tone, problem }: { tone: Tone; problem: ExtensionProblem }) {
  return (
    <Notice tone={tone}>
      <p>{problem.message}</p>
      {problem.file && <Place file={problem.file} line={problem.line} />}
    </Notice>
  );
}

function usageOf({ name, usage }: Command): string {
  return `/${name} ${usage}`.trim();
}
