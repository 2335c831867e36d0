import { memo } from "react";
import type { RowProps } from "../../../state/session";
import { TurnChanges } from "../../changes";
import { ToolCall } from "../tools/ToolCall";
import {
  AgentStart,
  ExtensionNotice,
  ExtensionState,
  GoalCheck,
  Injected,
  Note,
  Trimmed,
  Unknown,
  Warning,
} from "./asides";
import { ContextSummary } from "./ContextSummary";
import { Received } from "./Received";
import { Reasoning, Reply, StopMark } from "./Reply";
import { Retry } from "./Retry";
import { TurnEnd } from "./TurnEnd";
import { UserMessage } from "./UserMessage";

/** A row renders again only when it changes. Each kind that `state/rows.ts` makes has a case. */
export const RowView = memo(function RowView({ session, row }: RowProps) {
  switch (row.kind) {
    case "user":
      if (row.data.delivery === "inject") return <Injected session={session} row={row} />;
      return <UserMessage session={session} row={row} />;
    case "text":
      return <Reply session={session} row={row} />;
    case "reasoning":
      return (
        <>
          <Reasoning session={session} after={row.parent} text={row.text} />
          <StopMark row={row} />
        </>
      );
    case "tool":
      return <ToolCall session={session} row={row} />;
    case "retry":
      return <Retry session={session} row={row} />;
    case "warning":
      return <Warning row={row} />;
    case "note":
      return <Note session={session} row={row} />;
    case "trimmed":
      return <Trimmed session={session} row={row} />;
    case "turn-end":
      return <TurnEnd session={session} row={row} />;
    case "received":
      return <Received session={session} row={row} />;
    case "summary":
      return <ContextSummary session={session} row={row} />;
    case "goal-check":
      return <GoalCheck session={session} row={row} />;
    case "agent":
      return <AgentStart row={row} />;
    case "state":
      return <ExtensionState session={session} row={row} />;
    case "notice":
      return <ExtensionNotice row={row} />;
    case "changes":
      return <TurnChanges session={session} row={row} />;
    case "unknown":
      return <Unknown session={session} row={row} />;
    default:
      return row satisfies never;
  }
});
