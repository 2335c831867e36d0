import { Bot, Dot, Ellipsis, FoldVertical, GitBranch, Tag, User } from "lucide-react";
import { useCallback, useMemo, useState } from "react";
import type { Node, Tree } from "../../../api/types";
import { Answered } from "../../../components/Answered";
import { Badge } from "../../../components/Badge";
import { classes } from "../../../components/classes";
import type { PanelProps } from "../../../components/definePanel";
import { EmptyState } from "../../../components/EmptyState";
import { useQuery } from "../../../components/useQuery";
import { call, useStore } from "../../../state";
import type { Session } from "../../../state/session";
import { abridged, type Limb, limbsOf, nodeAt } from "./layout";
import { NodeDetail } from "./NodeDetail";
import { useStrings } from "./strings";
import styles from "./tree.module.css";

const ICONS = { user: <User />, reply: <Bot />, summary: <FoldVertical />, other: <Dot /> };
const MARKUP = /\*\*|`|^#+ /g;
const UNFOLDED_AT_ONCE = 100;
/** Deeper forks are no longer indented, or no room would be left for their text. */
const DEEPEST_INDENT = 8;

/** Every branch of the session. It opens at `entry`, if one is given. */
export default function TreePanel({ session, entry }: PanelProps) {
  const revision = useStore(session.revisions, ({ tree }) => tree);
  const fetch = useCallback(
    () => call("session.tree", { sessionId: session.id }),
    [session, revision],
  );
  return (
    <Answered query={useQuery(fetch)}>
      {(tree) => <Outline key={entry} session={session} tree={tree} entry={entry} />}
    </Answered>
  );
}

interface View {
  session: Session;
  head: number;
  /** The entry that the panel was opened for. */
  sought: number | undefined;
  chosen: Node | undefined;
  choose(entry: number | undefined): void;
}

function Outline({ session, tree: { head, nodes }, entry }: PanelProps & { tree: Tree }) {
  const t = useStrings();
  const [chosenEntry, choose] = useState(entry);
  const trunk = useMemo(() => limbsOf(nodes), [nodes]);
  if (nodes.length === 0) return <EmptyState icon={<GitBranch />} title={t.empty} text={t.hint} />;
  const chosen = chosenEntry === undefined ? undefined : nodeAt(nodes, chosenEntry);
  return (
    <>
      {trunk.forks.length === 0 && <p className={styles.hint}>{t.hint}</p>}
      <LimbView limb={trunk} depth={0} view={{ session, head, sought: entry, chosen, choose }} />
    </>
  );
}

function LimbView({ limb, depth, view }: { limb: Limb; depth: number; view: View }) {
  const t = useStrings();
  const [unfolded, setUnfolded] = useState<ReadonlySet<number>>(new Set());
  const isNotable = (node: Node) =>
    Boolean(node.label) || node.end === view.head || node === view.chosen;
  const said = limb.nodes.filter((node) => node.kind !== "other" || isNotable(node));
  const parts = abridged(said, (node) => isNotable(node) || unfolded.has(node.entry));

  function unfold(nodes: Node[]) {
    setUnfolded(
      new Set([...unfolded, ...nodes.slice(-UNFOLDED_AT_ONCE).map(({ entry }) => entry)]),
    );
  }

  return (
    <ul className={styles.limb}>
      {parts.map((part) =>
        Array.isArray(part) ? (
          <li key={`more.${part[0]?.entry}`}>
            <button type="button" className={styles.node} onClick={() => unfold(part)}>
              <Ellipsis />
              {t.more(part.length)}
            </button>
          </li>
        ) : (
          <NodeView key={part.entry} node={part} view={view} />
        ),
      )}
      {limb.forks.map((fork) => (
        <li
          key={fork.nodes[0]?.entry}
          className={classes(
            styles.fork,
            depth < DEEPEST_INDENT && styles.indented,
            fork.nodes[0]?.onBranch && styles.taken,
          )}
        >
          <LimbView limb={fork} depth={depth + 1} view={view} />
        </li>
      ))}
    </ul>
  );
}

function reveal(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: "center" });
}

function NodeView({ node, view }: { node: Node; view: View }) {
  const t = useStrings();
  const { session, head, sought, chosen, choose } = view;
  const isOpen = node === chosen;
  const isHead = node.end === head;
  const isSought = sought !== undefined && nodeAt([node], sought) !== undefined;
  return (
    <li ref={(sought === undefined ? isHead : isSought) ? reveal : undefined}>
      <button
        type="button"
        className={classes(styles.node, node.onBranch && styles.onBranch)}
        aria-expanded={isOpen}
        aria-current={isHead}
        onClick={() => choose(isOpen ? undefined : node.entry)}
      >
        {ICONS[node.kind]}
        <span className="visually-hidden">{t.kinds[node.kind]}</span>
        <span className={styles.text}>{node.text?.replace(MARKUP, "") || t.noText}</span>
        {node.label && (
          <Badge>
            <Tag />
            <span className={styles.label}>{node.label}</span>
          </Badge>
        )}
        {isHead && <Badge tone="accent">{t.here}</Badge>}
      </button>
      {isOpen && (
        <NodeDetail
          session={session}
          node={node}
          isHead={isHead}
          readTo={isSought ? sought : node.end}
        />
      )}
    </li>
  );
}
