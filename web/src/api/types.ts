// Generated from src/covey/protocol by `make generate`. Do not edit.

export type CheckState = "pending" | "passed" | "failed" | "skipped";

export type ConflictCause = "changed-since" | "shared" | "not-captured" | "failed";

export type Delivery = "queue" | "steer" | "inject";

export type DraftKind = "text" | "reasoning" | "activity" | "output";

export type Effect = "allow" | "ask" | "deny";

export type Effort = "default" | "off" | "low" | "medium" | "high" | "max";

export type ErrorCode = "invalid" | "not-found" | "conflict" | "busy" | "forbidden" | "limit" | "unavailable" | "storage" | "internal";

export type ForgeKind = "gitea" | "github";

export type GoalState = "active" | "met" | "blocked" | "limit" | "failed" | "dropped";

export type HistorySource = "claude" | "codex";

export type MachineState = "idle" | "connecting" | "connected" | "unreachable";

export type Mode = "plan" | "ask" | "auto" | "full";

export type ModelProtocol = "openai-chat" | "openai-responses" | "anthropic";

export type MountState = "starting" | "ready" | "failed" | "needs_auth" | "disabled";

export type NodeKind = "user" | "reply" | "summary" | "other";

export type NoticeLevel = "info" | "warning" | "error";

export type Outcome = "completed" | "failed" | "cancelled" | "interrupted" | "limit" | "deleted";

export type RestoreAction = "create" | "overwrite" | "delete";

export type Scope = "home" | "project" | "session";

export type SetupKind = "instructions" | "skill" | "command" | "role" | "rules" | "hook" | "setting";

export type SourceKind = "package" | "home" | "project" | "host" | "session";

export type Status = "running" | "waiting_for_children" | "idle";

export type Stopper = "person" | "parent" | "crash" | "failure";

export type Transport = "stdio" | "http" | "sse";

export type UsageGrouping = "day" | "folder" | "model";

export type WaitReason = "outage" | "rate-limit" | "usage-limit" | "bad-reply" | "queue" | "machine";

export type WorktreeState = "open" | "merged" | "discarded";

/** The answer to a `client-response`. */
export interface Acceptance {
  accepted: boolean;
  reason?: "invalid" | "not-pending" | "storage";
  /** For `invalid` and `storage`, after which the ask is still pending. */
  message?: string;
}

/**
 * Accept a folder's changes. It is a `conflict` if they are no longer those that were listed.
 *
 * Returns what still waits around that folder.
 */
export interface AcceptanceAccept {
  folder: string;
  fingerprint: string;
}

/** The changes that have no effect until they are accepted. */
export interface AcceptanceList {
  /** Only those that apply in this folder or lie below it. */
  cwd?: string | null;
}

export interface AgentInfo {
  /** What `agent` takes in `session.create` and `session.update`. */
  name: string;
  title: string;
  builtIn: boolean;
  command: string[];
  /** Whether the command's program was found, so that a session can use the agent. */
  installed: boolean;
  /** Whether Claude Code or Codex itself is on this machine, with or without its adapter. */
  productFound: boolean;
  /** For a built-in agent that is not installed: the shell command that adds its adapter. */
  install: string | null;
  /** The variables of providers' keys that it is given. Empty: it uses the person's own login. */
  passedKeys: string[];
  /** Whose account pays, as the agent last said to this host. Null if it has not said. */
  login: string | null;
  /** Of the adapter, once it has run. */
  version: string | null;
  /** With `check`: why it did not start. */
  error: string | null;
}

/** The ACP agents, built in and configured. The native agent, `covey`, is not among them. */
export interface AgentList {
  /** A folder whose project settings count too, if it is trusted. */
  cwd?: string | null;
  /** Start each installed one to learn its version and login. It takes seconds, and is free. */
  check?: boolean;
}

export interface AgentModel {
  /** What `model` takes in a session of this agent. */
  id: string;
  name: string;
  description: string;
}

/** Ask an ACP agent for its models. The first time takes seconds; `unavailable` if it fails. */
export interface AgentModelList {
  agent: string;
  cwd?: string | null;
}

export interface AgentModels {
  /** Empty if the agent offers no choice. */
  models: AgentModel[];
  /** The id of the one that it uses unless told otherwise. */
  default: string | null;
}

/** An ACP agent was started for this turn. One that is still running logs none. */
export interface AgentStarted {
  agent: string;
  /** `resumed`: it has its own history. `summary`: it carries on from one of the transcript. */
  history: "new" | "resumed" | "summary";
  version: string | null;
  /** Whose account pays, in the agent's words. Null if it has not said. */
  login: string | null;
}

export interface Agents {
  agents: AgentInfo[];
}

export interface Answer {
  id: string;
  selected: string[];
  text: string | null;
}

export interface AnswerInit {
  id: string;
  selected?: string[];
  text?: string | null;
}

export interface Answers {
  /** A question that is left out, or has neither a selection nor text, was skipped. */
  answers: Answer[];
}

export interface AnswersInit {
  /** A question that is left out, or has neither a selection nor text, was skipped. */
  answers: AnswerInit[];
}

export interface Approval {
  kind: "approval";
  tool: string;
  /**
   * `accept` is for a command's changes to a project's settings, and `connect` for a host that a
   * command tries to reach. No call waits for the answer to either. `plan` is for a plan that the
   * agent would carry out.
   */
  action: "accept" | "command" | "connect" | "edit" | "fetch" | "plan" | "read" | "tool";
  /**
   * The real path, command, URL or HOST:PORT, a tool's arguments, the settings' folder, or the
   * plan in Markdown.
   */
  target: string;
  /** Why this needs a person's approval, in one sentence. */
  why: string;
  diff: string | null;
  /** What `always` would save. Empty where no short rule fits; then `always` allows once. */
  rules: string[];
  /** For a plan: the modes that it can be approved into, the most careful first. */
  modes: Mode[];
}

/** Its `rpcId` is the ask's id. Sent again on each connection until it is answered. */
export interface ApprovalRequested {
  sessionId: string;
  ask: Ask;
}

export interface ApprovalResolved {
  sessionId: string;
  askId: string;
}

export interface Ask {
  /** Also the `rpcId` of its `/requested` frame. */
  askId: string;
  sessionId: string;
  callId: string;
  request: Approval | Questions;
  askedAt: number;
}

export interface AskRequested {
  ask: Ask;
}

/** With neither a decision nor answers, the ask expired. */
export interface AskResolved {
  askId: string;
  decision: Decision | null;
  answers: Answers | null;
}

export interface AssistantMessage {
  /** `provider/model`. */
  model: string;
  blocks: (Text | Reasoning | ToolCall)[];
  /** `interrupted`: cancelled or cut by a crash, so it holds only the text and thoughts so far. */
  stop: "end" | "interrupted" | "length" | "pause" | "refusal";
  usage: Usage;
  contextWindow: number | null;
  timing: Timing | null;
  /** The size of the context, where `usage` sums many requests, as an ACP agent's does. */
  contextTokens: number | null;
  /** Why the model refused, where its provider says. */
  explanation: string | null;
}

export interface Attachment {
  name: string;
  /** An image or a UTF-8 text file, in Base64. */
  data: string;
}

/** A reply had begun and then failed. What it used counts towards the cost all the same. */
export interface AttemptWasted {
  /** Estimated, where the provider had not told it yet. */
  usage: Usage;
}

export interface Backup {
  path: string;
  /** In bytes. */
  size: number;
}

export interface BranchPoints {
  siblings: Siblings[];
}

export interface ChangedFile {
  /**
   * Relative to the session's folder, or absolute in an added one.
   *
   * A byte that is not UTF-8 is shown as `\xNN`.
   */
  path: string;
  status: "added" | "deleted" | "modified";
  /** Lines. */
  added: number;
  removed: number;
  /**
   * Why it has no counts and no diff. Of these, `binary` and `ignored` files can be put back.
   *
   * `ignored`: git ignores it, so it may hold secrets. `repository`: it is a submodule or a clone,
   * which only a comparison with git lists.
   */
  omitted: "binary" | "ignored" | "lost" | "repository" | "too-large" | "unreadable" | null;
  /** Somebody else may have made the change, so a restore leaves it unless it is included. */
  shared: boolean;
}

export interface Changes {
  /** By path, and at most 2,000. */
  files: ChangedFile[];
  /** How many files changed, listed or not. */
  total: number;
  /** The `turn/start` entry of each turn that is covered and changed a file, oldest first. */
  turns: number[];
  /** Why changes may be missing: a crash, a failed snapshot, a folder that is too large. */
  warnings: string[];
  /** What `changes.undoRestore` would undo. */
  lastRestore: FilesRestored | null;
  /** Whether `changes.restoreRest` can still go on with it. */
  canRestoreRest: boolean;
}

/** The diff of one file that `changes.list` gives for the same `turn`. */
export interface ChangesDiff {
  sessionId: string;
  path: string;
  turn?: number | null;
}

/**
 * The files that a turn changed, or all the turns on the current branch together.
 *
 * For a running turn it tells what is known so far: ask again after `tool/result` or `turn/end`.
 */
export interface ChangesList {
  sessionId: string;
  /**
   * A `turn/start` entry, on any branch. If the turn itself branches, the current branch counts,
   * or else the way that the turn first took.
   */
  turn?: number | null;
  /** Without, `files` is empty, which saves counting their lines. */
  withFiles?: boolean;
}

/** What `session.branch` to this entry with `restoreFiles` would do now. It changes nothing. */
export interface ChangesPreviewRestore {
  sessionId: string;
  entry: number;
  include?: string[];
  exclude?: string[];
}

/**
 * Put back what the latest move with `restoreFiles` has left. The head stays where it is.
 *
 * With `include` it takes those paths alone, `shared` or not. Without, it does what a restore that
 * failed or was cut short did not. `conflict` once the session has moved again or changed a file.
 */
export interface ChangesRestoreRest {
  sessionId: string;
  include?: string[];
}

/**
 * Put the files as they were before the latest restore, except those changed since.
 *
 * The head stays where it is. An undo is a restore too, so a second one redoes the first.
 * `busy` while a turn or a restore is under way; `conflict` if there is nothing to undo.
 */
export interface ChangesUndoRestore {
  sessionId: string;
}

/** An Apprise URL. The URL itself is a secret, which no method returns. */
export interface Channel {
  channelId: string;
  /** Such as `Telegram`. */
  service: string;
  name: string;
  /** Of the latest message, if that failed. */
  failure: DeliveryFailure | null;
}

/**
 * The turn is about to have its first effect. `changes.list` tells what it changes.
 *
 * A turn that goes on after a restart has one for each run. The model never sees it.
 */
export interface CheckpointBegun {
  /** Opaque. The files' contents are in the home, and no part of the log. */
  checkpoint: string;
}

export interface ClientRequest {
  type: "client-request";
  rpcId: string;
  method: string;
  payload: unknown;
}

export interface ClientResponse {
  type: "client-response";
  rpcId: string;
  result: Result;
}

export interface Command {
  name: string;
  description: string;
  /** What follows the name, such as `PROVIDER/MODEL`. */
  usage: string;
}

export interface CommandOutput {
  text: string;
  /** Whether the command sent a prompt that took the attachments along. */
  attached: boolean;
}

export interface Commands {
  commands: Command[];
}

/** `session` comes from checkpoints. The others compare git's commits with the files on disk. */
export interface Comparison {
  kind?: "branch" | "session" | "uncommitted";
  /** `session`: only the turn that starts at this entry. */
  turn?: number | null;
  /** `branch`: a git revision. By default a worktree's source, or else the default branch. */
  base?: string | null;
}

/** Something that Covey tells the model, in the user's role. */
export interface ContextNote {
  /** Such as `instructions`, `mode`, `nudge` or `continue`. */
  topic: string;
  text: string;
}

/**
 * The system prompt and the tools. Frozen, because caches and signed reasoning bind to them.
 *
 * A later one on the same branch replaces the earlier one.
 */
export interface ContextSetup {
  system: string;
  tools: ToolSpec[];
  /** A hash of each part of `system` that can go stale, by the topic of the note to update it. */
  facts: Record<string, string>;
}

/** From here on, the model gets this in place of all earlier messages, which stay in the log. */
export interface ContextSummary {
  text: string;
  /** What writing it cost. */
  usage: Usage;
  /** The size of the context with it in place. */
  contextTokens: number;
  tokensBefore: number;
  /** The live request: which `user/message`s of the branch, counted from 0, stay as they are. */
  kept: number[];
  todos: Todo[];
  /** The latest `context/note` on each topic in which the system prompt is out of date. */
  notes: Record<string, string>;
  /** The last steps word for word, as text, so that no signed reasoning is sent out of place. */
  recent: string;
  /** The content hashes of the files that `recent` shows. The model no longer knows the others. */
  seen: Record<string, string>;
}

/** From here on, requests leave this out of all earlier messages: a provider refused it. */
export interface ContextTrimmed {
  drop: "images" | "reasoning";
  cause: string;
}

export interface DailyBudget {
  limit: number;
  /** Today, by the host's clock. Tokens with no price count as they do for the ceiling. */
  spent: number;
}

export interface Decision {
  /** For a plan, `allow` approves it and `deny` sends it back. */
  decision: "allow" | "always" | "deny";
  reason: string | null;
  /** With `always`: rules to save in place of the suggested ones. */
  rules: string[] | null;
  /** With `allow` for a plan: which of its `modes` the work goes on in. The default is `ask`. */
  mode: Mode | null;
  /** The plan as the person has edited it, whether they approve it or send it back. */
  plan: string | null;
}

export interface DecisionInit {
  /** For a plan, `allow` approves it and `deny` sends it back. */
  decision: "allow" | "always" | "deny";
  reason?: string | null;
  /** With `always`: rules to save in place of the suggested ones. */
  rules?: string[] | null;
  /** With `allow` for a plan: which of its `modes` the work goes on in. The default is `ask`. */
  mode?: Mode | null;
  /** The plan as the person has edited it, whether they approve it or send it back. */
  plan?: string | null;
}

export interface Defaults {
  model: string | null;
  effort: Effort;
  mode: Mode;
  configFile: string;
}

export interface DeliveryFailure {
  time: number;
  cause: string;
}

export interface Demo {
  /** Signs a browser in to the demo, which listens on the loopback of the host's machine. */
  link: string;
}

/** Run `covey demo` beside this host until the host ends, unless it is running already. */
export type DemoStart = Record<string, never>;

/** The value of a method that has nothing to report. */
export type Done = Record<string, never>;

/** A model has drafted a text for the person, in a request of its own. */
export interface DraftCharged {
  model: string;
  usage: Usage;
}

export interface DraftedText {
  /** Its first line is the subject or the title. */
  text: string;
  /** Why no model wrote it, in which case it is made from the session's title or the commits. */
  problem: string;
}

/** A person named an entry. An empty label removes the name. */
export interface EntryLabelled {
  entry: number;
  label: string;
}

/** All that follows from one prompt of a person, in however many sessions. It has one budget. */
export interface Errand {
  errandId: string;
  /** How many messages between sessions lie between that prompt and here. */
  hops: number;
  limits: Limits;
}

/** Its parent was resumed, and the session goes on as a part of that work. */
export interface ErrandJoined {
  errand: Errand;
}

/** What a program needs to act on an error. Each code sets the fields that name it. */
export interface ErrorDetails {
  /** `invalid`: the path of the value at fault, such as `$.sessionId`. */
  field?: string;
  /** `invalid`: the file at fault, when it is not the payload. */
  file?: string;
  /** `not-found`, `conflict`, `busy`, `forbidden`, `unavailable`: the sort of thing. */
  kind?: string;
  /** With `kind`: which one. */
  id?: string;
  /** `limit`: its name. */
  limit?: string;
  /** `limit`: its value. */
  maximum?: number;
}

/** An immutable fact in a session's log. */
export interface Event {
  /** Counts from 1 with no gaps. An entry's id is its `seq`. */
  seq: number;
  type: string;
  time: number;
  /** Kept as it was written, so that types and fields from a newer Covey survive. */
  data: unknown;
  /** Present on entries only. */
  parent?: number;
}

/** An immutable fact in a session's log. */
export interface EventInit {
  /** Counts from 1 with no gaps. An entry's id is its `seq`. */
  seq: number;
  type: string;
  time: number;
  /** Kept as it was written, so that types and fields from a newer Covey survive. */
  data: unknown;
  /** Present on entries only. */
  parent?: number | null;
}

/** Load the extensions that a new session in `cwd` would have. */
export interface ExtensionCheck {
  cwd: string;
}

export interface ExtensionHealth {
  count: number;
  /** Why some did not load, and the remedy. Until then every call needs approval. */
  failures: string[];
}

export interface ExtensionInfo {
  name: string;
  /** `host`: given to `covey web`. `session`: given to this session or to an ancestor. */
  source: SourceKind;
  /** The path of its file, or for a package the value of its entry point. */
  location: string;
  /** Why it did not load. It then adds nothing. */
  error: ExtensionProblem | null;
  tools: ExtensionTool[];
  commands: Command[];
  /** The titles of its parts of the system prompt. */
  sections: string[];
  hooks: string[];
  /** Names that were taken, then what went wrong in this session since the last reload. */
  diagnostics: ExtensionProblem[];
}

/** A session's extensions and prompt templates. It loads those that are not loaded yet. */
export interface ExtensionList {
  sessionId: string;
}

/** Plain text for the person, from an extension or about a fault of one. It is on no branch. */
export interface ExtensionNotice {
  extension: string;
  level: NoticeLevel;
  text: string;
}

export interface ExtensionProblem {
  message: string;
  file: string | null;
  line: number | null;
}

/**
 * Load a session's extensions afresh, for every session of this host that has them.
 *
 * A turn or a command that is under way finishes with the old code.
 */
export interface ExtensionReload {
  sessionId: string;
}

/** A value that an extension keeps on this branch. It never reaches the model. */
export interface ExtensionState {
  /** It ends with the version of the value's form, as in `sizes.report.v1`. */
  name: string;
  value: unknown;
}

export interface ExtensionTool {
  name: string;
  description: string;
  readOnly: boolean;
}

export interface Failure {
  /**
   * `setup`: nothing will work until the person changes a key, an address or a setting.
   *
   * `ceiling`: the work has reached the daily budget, or its cost ceiling with nobody to lift it.
   */
  kind: "agent" | "ceiling" | "crash" | "internal" | "provider" | "setup";
  message: string;
}

export interface FileChange {
  path: string;
  /** A unified diff, capped in size. */
  diff: string;
}

/** A change that a restore leaves as it is. The file's other changes may still be undone. */
export interface FileConflict {
  path: string;
  cause: ConflictCause;
  /** The cause, as a phrase for a person. */
  message: string;
  /** What naming the path in `include` would do, if that would put it back. */
  ifIncluded?: RestoreAction;
}

export interface FileContent {
  /** Relative to the session's folder if it is in there, and else absolute. */
  path: string;
  kind: "binary" | "folder" | "image" | "text";
  /** In bytes. */
  size: number;
  text: string;
  /** Whether `text` is only the first 2 MB. */
  isCut: boolean;
  /** A `data:` URL. An image of more than 20 MB counts as `binary`. */
  imageUrl: string | null;
}

export interface FileDiff {
  file: ChangedFile;
  /** A unified diff of at most 200,000 bytes. Empty if `omitted`, or if only the mode changed. */
  diff: string;
  truncated: boolean;
  /** In octal, as `100644`, or `120000` for a symbolic link. None if there was no file. */
  oldMode: string | null;
  newMode: string | null;
}

/** The files in a session's folder that best match a few letters. Ignored ones are left out. */
export interface FileFind {
  sessionId: string;
  query: string;
}

/** What a folder holds, without `.git`. A relative `path` starts from the session's folder. */
export interface FileList {
  sessionId: string;
  path?: string;
}

/**
 * A file as it is now, with no secret masked. It may be outside the session's folder.
 *
 * A relative `path` that does not exist stands for the one file whose path ends with it.
 */
export interface FileRead {
  sessionId: string;
  path: string;
}

export interface FileRestore {
  /** As in `ChangedFile`. */
  path: string;
  action: RestoreAction;
  /** The file keeps the lines that somebody else changed. */
  merged?: boolean;
}

/**
 * A restore has changed files, or left some that can be included.
 *
 * `changes.undoRestore` undoes the latest.
 */
export interface FilesRestored {
  restored: Restored;
  /** Whether it undid the one before. */
  undo: boolean;
  /** Covey died on the way, so only some of the files may have been changed. */
  interrupted: boolean;
}

export interface Folder {
  /** Absolute and real. */
  path: string;
  parent: string | null;
  /** The names of the folders in it, sorted. */
  folders: string[];
  trusted: boolean;
  /** Whether it holds project settings that are ignored until it is trusted. */
  needsTrust: boolean;
  /** The folder to trust for them to load: this one, or one above it in the same repository. */
  toTrust: string | null;
}

/** The session has followed its folder to another place. */
export interface FolderChanged {
  cwd: string;
}

/** The slash commands that a new session in a folder would take. */
export interface FolderCommands {
  cwd: string;
  agent?: string;
}

export interface FolderEntries {
  /** Folders first, and each kind by name. */
  entries: FolderEntry[];
  /** How many more there are, past the first 5,000. */
  omitted: number;
}

export interface FolderEntry {
  name: string;
  isFolder: boolean;
}

/** Up to 50 files under a folder whose path matches `query`, for completion. */
export interface FolderFind {
  path: string;
  query?: string;
}

/** Browse a folder: by default, the one in which the host was started. */
export interface FolderGet {
  path?: string | null;
}

/** The language servers that a folder's sessions would use. None is started. */
export interface FolderLanguageServers {
  path: string;
}

/** A port on which a sandboxed command listens. */
export interface FolderServer {
  /** As the folder's commands know it. */
  port: number;
  /** Where the machine's own loopback has it: the same port, if that was free. */
  publicPort: number;
}

export interface FolderServers {
  servers: FolderServer[];
}

/** Let a folder's own settings load, or stop them. */
export interface FolderTrust {
  path: string;
  trusted?: boolean;
}

/** Try the login at a forge, and save it. A Gitea needs a token, which stays on the host. */
export interface ForgeAdd {
  url: string;
  kind?: ForgeKind;
  token?: string;
  /** As remotes name it, if that is not the host of `url`. */
  host?: string | null;
}

export interface ForgeIssue {
  number: number;
  title: string;
  author: string;
  isPull: boolean;
}

export interface ForgeIssues {
  issues: ForgeIssue[];
  /** The remote's host, if Covey knows no forge there. */
  unknownHost: string;
}

/** The forges that have been added. github.com needs no adding. */
export type ForgeList = Record<string, never>;

/** The 50 newest open issues and pull requests of a folder's repository. */
export interface ForgeListIssues {
  cwd: string;
}

/** Forget a forge and its token. `request.undo` takes that back. */
export interface ForgeRemove {
  host: string;
}

/**
 * `session.create` for an issue or a pull request, whose text the agent is given.
 *
 * A pull request always gets a worktree, at its last commit.
 */
export interface ForgeStart {
  cwd: string;
  title?: string | null;
  agent?: string | null;
  model?: string | null;
  effort?: Effort | null;
  mode?: Mode | null;
  parentId?: string | null;
  prompt?: string | null;
  key?: string | null;
  /** Work in a new git worktree and branch of the repository at `cwd`. */
  worktree?: boolean;
  /** More servers for this session, by name, as in `mcp.json`. They are kept out of its log. */
  mcpServers?: Record<string, Record<string, unknown>> | null;
  /** More extensions for this session, by absolute path. */
  extensions?: string[] | null;
  /** More folders that it may change as its own. By default, a child has its parent's. */
  addDirs?: string[] | null;
  /** The environment of its commands, in place of the host's. A child has its parent's. */
  env?: Record<string, string> | null;
  /** The machine on which `cwd` is, as `NAME:/path` also says. A child has its parent's. */
  machine?: string | null;
  /** One from `role.list`. It gives a prompt and tools, and a model and mode unless set here. */
  role?: string | null;
  /** With `worktree`: the commit or branch at which it begins, in place of the checkout's HEAD. */
  worktreeStart?: string | null;
  number: number;
}

export interface ForkOrigin {
  sessionId: string;
  entry: number;
}

export interface FoundHistories {
  /** The latest first. */
  histories: FoundHistory[];
  /** The files and folders that were looked at. */
  searched: string[];
  /** How many were left out because Covey itself ran them. */
  runByCovey: number;
  /** Why a file could not be read, a sentence for each. */
  problems: string[];
}

export interface FoundHistory {
  source: HistorySource;
  path: string;
  title: string;
  cwd: string;
  /** When its file was last written. */
  updatedAt: number;
  /** `changed`: its file has changed since it was imported, and its session here has not. */
  state: "changed" | "imported" | "new";
  /** Null unless it was imported. */
  sessionId: string | null;
}

/** Abort the merge that is under way. `request.undo` brings it back, with its files. */
export interface GitAbort {
  sessionId: string;
}

/**
 * Commit files as they are on disk. While a merge is under way, this concludes it.
 *
 * Refused as `conflict`, with the output, if a hook rejects it.
 */
export interface GitCommit {
  sessionId: string;
  message: string;
  /** From `git.status`. By default, all. */
  paths?: string[] | null;
  skipHooks?: boolean;
}

export interface GitCommitted {
  commit: string;
  signed: boolean;
}

/** Have the session's model draft a text. The cost counts as the session's. */
export interface GitDraft {
  sessionId: string;
  kind?: "commit" | "pull" | "squash";
  /** For a commit: the files, by default all. */
  paths?: string[] | null;
}

export interface GitFile {
  /** From the repository's root. A byte that is not UTF-8 is shown as `\xNN`. */
  path: string;
  change: "added" | "conflicted" | "deleted" | "modified";
}

/** The branch of a session's folder and its state. It asks no remote. */
export interface GitGetStatus {
  sessionId: string;
}

/** Push the current branch. It never forces. */
export interface GitPush {
  sessionId: string;
  /** From `git.status`: refuse, as `conflict`, if the commit or the target differs. */
  revision?: string | null;
  skipHooks?: boolean;
}

/** Ask the agent to resolve the conflicts that there are, or else those with the base. */
export interface GitResolve {
  sessionId: string;
}

/** A branch from which the current one can be updated. */
export interface GitSource {
  /** Such as `main` or `origin/main`. */
  name: string;
  /** How many commits of the current branch it lacks. */
  ahead: number;
  /** How many of its commits the current branch lacks, as of the last fetch. */
  behind: number;
}

export interface GitStatus {
  /** Empty if the folder is in no repository. */
  root: string;
  /** Empty if HEAD is detached. */
  branch: string;
  /** Empty before the first commit. */
  head: string;
  /** That of the last commit. */
  subject: string;
  /** The `merge`, `rebase` or the like that is under way. */
  operation: string;
  /** What is uncommitted, with conflicts first. At most 2,000. */
  files: GitFile[];
  fileCount: number;
  /** The branch's base comes first. */
  sources: GitSource[];
  /** Null without a remote, a branch or a commit. */
  push: PushTarget | null;
}

/**
 * Merge a source into the session's branch, after a fetch if it is a remote's.
 *
 * Refused as `busy` while the session is at work.
 */
export interface GitUpdate {
  sessionId: string;
  /** One of the `sources` of `git.status`. By default, the first. */
  source?: string | null;
}

export interface GitUpdated {
  /** After a `conflict` the merge stays under way, for `git.resolve` or `git.abort`. */
  outcome: "conflict" | "current" | "updated";
  source: string;
  conflicts: string[];
}

export interface Goal {
  text: string;
  /** The command whose success meets the goal. Without one, the agent's word does. */
  check: string | null;
  maxTurns: number;
  /** How often the agent has been set to work on it. */
  turns: number;
  /** An active goal pauses while its session is stopped. */
  state: GoalState;
  /** Why it has ended. */
  reason: string;
}

export interface GoalChanged {
  goal: Goal;
}

export interface GoalChecked {
  command: string;
  passed: boolean;
  output: string;
}

/** Give up the active goal, if there is one. An open turn goes on to its end. */
export interface GoalDrop {
  sessionId: string;
}

/** Prompt a session with `text`, and keep it working until the goal ends. Replaces any other. */
export interface GoalSet {
  sessionId: string;
  text: string;
  check?: string | null;
}

/** The session is now on another branch, and has that branch's model and todo list. */
export interface HeadMoved {
  head: number;
  previousHead: number;
  model: string | null;
  effort: Effort;
  todos: Todo[];
  contextTokens: number;
  /** What it cost to summarise the branch that was left. A `context/note` follows with that. */
  summaryUsage: Usage | null;
}

export interface History {
  /** Oldest first. */
  events: AnyEvent[];
  hasMore: boolean;
  /** The `since` at which the stream takes over. What follows is as of this cursor too. */
  cursor: string;
  session: Summary;
  inbox: Input[];
  todos: Todo[];
  tasks: Task[];
}

export interface Hit {
  sessionId: string;
  title: string;
  /** The matching event: a message, or the one that set the title. */
  seq: number;
  type: string;
  snippet: string;
  time: number;
  /** The message is on another branch. Read it with `session.history` and `end`, or go there. */
  offBranch: boolean;
}

export interface Hits {
  hits: Hit[];
}

/** Copy the home to a new folder, as it is at one moment. Sessions go on meanwhile. */
export interface HostBackup {
  path: string;
}

/** The host's version and state. */
export type HostDescribe = Record<string, never>;

export interface HostDescription {
  version: string;
  protocolVersion: number;
  sandbox: SandboxState;
  /** The folder in which the host was started. */
  cwd: string;
  userHome: string;
  demo: boolean;
  /** Set while writes fail. */
  storageError: string | null;
}

/**
 * Lend the host a shell's keys and credentials. It holds them in memory, until it ends.
 *
 * It takes a provider's key only if it has none, and would send it to the same address as that
 * shell. Any other credential reaches only the sessions whose `env` held that same value.
 */
export interface HostShareKeys {
  env: Record<string, string>;
}

/** Writes began to fail, or work again. It cannot be stored, so it is not replayed. */
export interface HostStorage {
  error: string | null;
}

/** An image that was validated and shrunk on entry, so that every provider takes it. */
export interface Image {
  mediaType: string;
  /** Base64. */
  data: string;
  name: string;
}

/** Find Claude Code's and Codex's conversations on the host. It reads only a part of each. */
export interface ImportList {
  /** Files or folders to search, in place of `CLAUDE_CONFIG_DIR` and `CODEX_HOME`. */
  paths?: string[];
}

export interface ImportReport {
  /** `continued`: its session has gone on in Covey, so what the file has gained was left out. */
  outcome: "continued" | "created" | "run-by-covey" | "unchanged" | "updated";
  /** Null with `run-by-covey`. */
  session: Summary | null;
  /** How many were torn or of an unknown kind. */
  skippedLines: number;
}

/** Import one history, all or nothing, or bring the session that it became up to date. */
export interface ImportRun {
  path: string;
}

export interface Imported {
  session: Summary;
  /** False if the session was here already, with all of these events. */
  created: boolean;
}

/** Withdraw the messages that `inbox.hold` would set aside. `request.undo` sets them aside. */
export interface InboxDrop {
  sessionId: string;
}

/** Replace the text of a waiting input. */
export interface InboxEdit {
  sessionId: string;
  inputId: string;
  text: string;
}

/**
 * Set aside the messages of a person that a stop or a failure holds.
 *
 * A new prompt then runs without them. Only `session.resume` releases them.
 */
export interface InboxHold {
  sessionId: string;
}

/** Withdraw a waiting input. `request.undo` puts it back in its place, under a new id. */
export interface InboxRemove {
  sessionId: string;
  inputId: string;
}

/** Have a waiting input read at the next step instead of the next turn. */
export interface InboxSteer {
  sessionId: string;
  inputId: string;
}

export interface Input {
  inputId: string;
  delivery: Delivery;
  text: string;
  images: Image[];
  files: TextFile[];
  /** For the turn that this input starts. */
  limits: Limits | null;
  sender: Sender | null;
  /** Set aside by a person. It is not read until `session.resume`. */
  held: boolean;
}

/**
 * Replaces the waiting input of the same id, which keeps its place unless `held` changes.
 *
 * One that is set aside goes last among those. One that is released goes first in the inbox.
 */
export interface InputEdited {
  input: Input;
}

/** An input entered the inbox. It leaves with a `user/message` or an `input/removed`. */
export interface InputQueued {
  input: Input;
  /** The id of the waiting input that it goes ahead of. Otherwise it goes last. */
  before: string | null;
}

export interface InputRemoved {
  inputId: string;
}

export interface InstalledWorker {
  /** What to give to `machine.add`. Null if no matching worker is installed. */
  command: string[] | null;
  /** Where it is installed, or would be. */
  folder: string;
}

export interface KnownForge {
  /** As remotes name it. */
  host: string;
  kind: ForgeKind;
  url: string;
}

export interface KnownForges {
  forges: KnownForge[];
}

export interface LanguageServerInfo {
  name: string;
  /** Null if it cannot be used. */
  program: string | null;
  suffixes: string[];
  /** Why it cannot be used. */
  reason: string | null;
  /** It cannot be used although the person has configured or installed it. */
  isFault: boolean;
}

export interface LanguageServerInfos {
  servers: LanguageServerInfo[];
}

export interface LeftOut {
  kind: SetupKind;
  /** Empty for a faulty rule, whose sentence names it. */
  file: string;
  /** A sentence, which says whether it is all of the file or a part. */
  why: string;
}

/** What one turn may spend. */
export interface Limits {
  maxSteps: number | null;
  /** In US dollars. */
  maxCost: number | null;
}

/** What one turn may spend. */
export interface LimitsInit {
  maxSteps?: number | null;
  /** In US dollars. */
  maxCost?: number | null;
}

export interface ListedWorktree {
  path: string;
  branch: string;
  source: string;
  /** That of the session for which it was made. */
  title: string;
  /** The sessions that work in it. Empty if it was kept when the last one was deleted. */
  sessionIds: string[];
  /** Also true if git cannot tell. */
  unmerged: boolean;
  /** A git ref to its work as it was when its last session was deleted. */
  kept: string;
}

export interface Log {
  events: AnyEvent[];
  hasMore: boolean;
}

/** Test a command that leads to `covey worker`, and save it in place of any of that name. */
export interface MachineAdd {
  name: string;
  command: string[];
}

/** Test a Ray cluster, and save it as a pool in place of any machine of that name. */
export interface MachineAddPool {
  name: string;
  address?: string;
  /** By default, one CPU. */
  needs?: NeedsInit | null;
  /** It leads to Covey's driver on a node of the cluster. The host is one, if it is empty. */
  command?: string[];
}

/** What a worker says of its machine. */
export interface MachineFacts {
  version: string;
  /** Such as `Linux x86_64`. */
  system: string;
  userHome: string;
  cpus: number;
  /** How many processes wanted a CPU, on average over the last minute. */
  load: number;
  memoryBytes: number;
  freeMemoryBytes: number;
  /** Where the worker keeps its checkpoints. */
  freeDiskBytes: number;
  /** By its own clock. */
  time: number;
}

/** Look for a worker of this very code on a machine. Give either `ssh` or `via`. */
export interface MachineFindWorker {
  /** A host, as the `ssh` command takes it. */
  ssh?: string | null;
  /** A command that runs its arguments there, such as `docker exec -i app`. */
  via?: string[];
  python?: string;
  /** Install one if there is none, which takes about a minute. */
  install?: boolean;
}

export interface MachineInfo {
  name: string;
  command: string[];
  /** `idle`: this host has not needed it yet. */
  state: MachineState;
  /** Why it is `unreachable`, with the remedy. */
  problem: string | null;
  /** The ids of its sessions that are at work. */
  sessions: string[];
  /** Null unless it is `connected`. */
  facts: MachineFacts | null;
  roundTripMs: number | null;
  /** Set for a pool, which has no `facts`. Its sessions start from the host's own folders. */
  pool: PoolInfo | null;
}

export interface MachineInfos {
  machines: MachineInfo[];
}

/** The machines in config.toml, by name. A folder on one is spelled `NAME:/path`. */
export interface MachineList {
  /** First try to reach those that are not connected. */
  connect?: boolean;
}

/**
 * Take a machine out of config.toml. It is refused as `busy` while sessions work there.
 *
 * `request.undo` puts it back.
 */
export interface MachineRemove {
  name: string;
}

export interface MachineReport {
  machine: MachineInfo;
  /** Null for a pool. */
  sandbox: SandboxState | null;
  /** What will not work there, a sentence each. */
  warnings: string[];
}

/** Connect to a machine and try its sandbox. If it cannot be used, the error has the remedy. */
export interface MachineTest {
  name: string;
}

/**
 * Save a server in the home's `mcp.json`, or in a project's `.mcp.json`. It waits for no start.
 *
 * For one session alone, use `mcpServers` of `session.update`.
 */
export interface McpAdd {
  server: string;
  /** An entry as in `mcp.json`. */
  config: Record<string, unknown>;
  /** The project's folder. */
  project?: string | null;
  /** Without it, a name that the file already has is a `conflict`. */
  replace?: boolean;
}

/** Change a server of such a file. What `changes` does not name stays, secrets included. */
export interface McpEdit {
  server: string;
  /** A JSON Merge Patch (RFC 7386) for its entry: null removes a key. */
  changes: Record<string, unknown>;
  newName?: string | null;
  /** The project's folder. */
  project?: string | null;
}

export interface McpFile {
  /** The one that was changed. */
  file: string;
}

/** Answer once the login has ended and the server is settled again, for all who share it. */
export interface McpFinishLogin {
  loginId: string;
  /** The one at which the browser ended up. Without it, this waits for the browser to return. */
  address?: string | null;
}

/** The servers of a session, or of the folder `cwd`. With neither, of the host's own folder. */
export interface McpList {
  sessionId?: string | null;
  cwd?: string | null;
  /** Start those that do not run, and answer once each is settled. */
  connect?: boolean;
}

/** Begin an OAuth login to a server of a session or of a folder. Then call `mcp.finishLogin`. */
export interface McpLogin {
  server: string;
  sessionId?: string | null;
  cwd?: string | null;
  /** Where the browser reaches `covey web`. OAuth can return there if it is HTTPS or loopback. */
  origin?: string | null;
}

export interface McpLoginPage {
  loginId: string;
  /** For the person to open. It is an HTTP or HTTPS address, and good for ten minutes. */
  url: string;
  /**
   * Whether the browser will come back to `origin`. If not, it is sent to a loopback port of
   * the host: on another machine that page fails to load, and the person pastes its address.
   */
  returnsToOrigin: boolean;
}

/** Revoke and forget the tokens of a server of a session or of a folder. */
export interface McpLogout {
  server: string;
  sessionId?: string | null;
  cwd?: string | null;
}

export interface McpRejected {
  /** Null for a session's own entry. */
  file: string | null;
  /** Null if the whole file cannot be read. */
  server: string | null;
  reason: string;
}

/**
 * Read the configuration again, restart one server or all, and answer once each is settled.
 *
 * Every session that shares a server gets its new state. Give `cwd` in place of a session to
 * reload a folder's servers.
 */
export interface McpReload {
  sessionId?: string | null;
  server?: string | null;
  cwd?: string | null;
}

/**
 * Remove a server from the home's `mcp.json`, or from a project's `.mcp.json`.
 *
 * `request.undo` puts it back.
 */
export interface McpRemove {
  server: string;
  /** The project's folder. */
  project?: string | null;
}

export interface McpServer {
  server: string;
  scope: Scope;
  /** Where it is configured; null for a session's own. */
  file: string | null;
  transport: Transport;
  /** Its command line, or its URL without the query, before variables are filled in. */
  target: string;
  /** Null if it was never started for this session, or does not run for this folder. */
  mount: Mount | null;
  /** Whether this Covey process holds it. If not, the fields below are empty: use `connect`. */
  running: boolean;
  protocolVersion: string | null;
  tools: McpTool[];
  /** The slash commands of its prompts, without the slash. */
  commands: string[];
  /** The end of what its process has printed. */
  stderr: string;
}

export interface McpServers {
  servers: McpServer[];
  rejected: McpRejected[];
  /** Project files that are ignored until `folder.trust` is called for `toTrust`. */
  untrusted: string[];
  toTrust: string | null;
  /** Of a session with an ACP agent: the mount through which that agent gets the others. */
  link: Mount | null;
}

/**
 * Switch a server, or one tool of it, off or on for a session. It waits for no start.
 *
 * Children and forks follow the session's switches until they are given their own.
 */
export interface McpSwitch {
  sessionId: string;
  server: string;
  enabled: boolean;
  tool?: string | null;
}

export interface McpTool {
  /** As the server has it, and as `mcp.switch` takes it. */
  name: string;
  /** As the model and permission rules have it. */
  fullName: string;
  description: string;
  /** False if it is switched off, or has an `error`. */
  enabled: boolean;
  /** Why no model can be given this tool. */
  error: string | null;
}

export interface Member {
  session: Summary;
  /** The tool that it is calling now, with the start of its arguments. */
  call: string | null;
  /** The same tool, with the start of its command, its path or the like. */
  callSubject: string | null;
}

export interface ModelInfo {
  /** `provider/model`. */
  id: string;
  contextWindow: number | null;
}

/** Ask one provider for its models, or all that are configured or have a key. */
export interface ModelList {
  provider?: string | null;
}

export interface ModelRequest {
  model: string;
  /** The JSON body, rebuilt from the branch with today's provider settings. */
  body: unknown;
}

export interface Models {
  models: ModelInfo[];
  /** Why a provider's models are missing, by its name. */
  errors: Record<string, string>;
}

export interface Mount {
  server: string;
  /** A `ready` server that was closed, as when long unused, starts again with the next turn. */
  state: MountState;
  error: string | null;
  /** With `error`: whether `mcp.reload` can help without a change of the configuration. */
  retryable: boolean | null;
  /** With `error`: the end of what the server's process had printed. */
  stderr: string | null;
}

/** Adds the mount, or replaces the one of the same server. */
export interface MountChanged {
  mount: Mount;
}

/** The server is no longer configured for the session. */
export interface MountRemoved {
  server: string;
}

export interface Moved {
  /** The entry that the head moved to. A summary or a new turn may already follow it. */
  head: number;
  /** Go back to it to undo the move. */
  previousHead: number;
  session: Summary;
  /** Of an edited message, for `session.reply`. */
  inputId: string | null;
  /** With `restoreFiles`: what became of the files. */
  restored: Restored | null;
}

/** What each worktree in a pool needs, or what a node has. */
export interface Needs {
  cpus: number;
  /** In GiB. */
  memory: number;
  gpus: number;
  labels: Record<string, string>;
}

/** What each worktree in a pool needs, or what a node has. */
export interface NeedsInit {
  cpus?: number;
  /** In GiB. */
  memory?: number;
  gpus?: number;
  labels?: Record<string, string>;
}

/** The servers that run in the network of a session's folder, whichever session started them. */
export interface NetworkServers {
  sessionId: string;
}

export interface NextTimes {
  times: number[];
}

/** A run of entries with no fork in it: a user's message, a reply with its steps, a summary. */
export interface Node {
  /** Its first message, or failing that its first entry. This names the node. */
  entry: number;
  /** Its last entry, where to put the head to go on from this node. */
  end: number;
  kind: NodeKind;
  /** The `entry` of the node above. The session's first messages have none. */
  parent?: number;
  /** The start of its last message, on one line. */
  text?: string;
  time?: number;
  /** How many assistant messages it holds. */
  steps?: number;
  /** That of `end`: a labelled entry always ends a node. */
  label?: string;
  onBranch?: boolean;
}

/** Check and save an Apprise URL, without sending to it. One that is saved is a `conflict`. */
export interface NotificationAdd {
  appriseUrl: string;
  name?: string;
}

/** Where notifications are sent. */
export type NotificationList = Record<string, never>;

/**
 * What a session calls for now: its asks, and having gone idle if it is a root.
 *
 * A stop by a person is no occasion, and there is none while somebody looks at the session.
 */
export interface NotificationOccasions {
  sessionId: string;
}

/** Forget an Apprise URL. */
export interface NotificationRemove {
  channelId: string;
}

export interface NotificationSettings {
  channels: Channel[];
  /** The address of the web app, from which each message's link is made. */
  link: string | null;
}

/** Send a message now. If that fails, the answer's `failure` says why. */
export interface NotificationTest {
  channelId: string;
}

/** Set `[notifications] link` in the home's `config.toml`. An empty one removes it. */
export interface NotificationUpdate {
  link: string;
}

/** A reason to call a person to a session. */
export interface Occasion {
  /** The same each time it is listed, so that a client can show it once. */
  occasionId: string;
  sessionId: string;
  /**
   * `failed`: a root session went idle after an error, a limit or a crash.
   *
   * `waiting`: a wait for a provider or a machine has lasted some minutes.
   */
  kind: "approval" | "failed" | "finished" | "question" | "waiting";
  /** The session's. */
  title: string;
  /** The start of the reply, of the error or of what is asked. */
  text: string;
}

export interface Occasions {
  occasions: Occasion[];
}

export interface Paths {
  /** Relative to the folder, best match first. */
  paths: string[];
}

export interface PoolInfo {
  address: string;
  needs: Needs;
  /** Those that live. It is empty unless the pool is `connected`. */
  nodes: PoolNode[];
  /** The ids of the sessions that wait for room. */
  inLine: string[];
}

export interface PoolNode {
  nodeId: string;
  name: string;
  total: Needs;
  free: Needs;
  /** The ids of this pool's sessions that hold a seat there. */
  sessions: string[];
}

export interface PreviewLink {
  /** Given if the host has a `--preview-url`. Else it is the host's own name, with `port`. */
  origin: string | null;
  /** Where the host listens for this preview, in plain HTTP. */
  port: number;
  /** A path that lets one browser in, within five minutes, and leads on to the page. */
  entrance: string;
}

/** The ports on which programs in a session's folder listen, in the sandbox or outside it. */
export interface PreviewList {
  sessionId: string;
}

/**
 * A way for one browser to a port of the session's folder. It lasts as the caller's token does.
 *
 * Only a host that serves HTTP has this method.
 */
export interface PreviewOpen {
  sessionId: string;
  port: number;
  path?: string;
}

export interface PreviewPorts {
  ports: number[];
}

/** Describe the list of prices that is in use. */
export type PriceGet = Record<string, never>;

/** Download the newest list of prices. If that fails, the list stays as it was. */
export type PriceUpdate = Record<string, never>;

/** The published list of prices and context windows. */
export interface Prices {
  /** How many it has. */
  models: number;
  /** When it was downloaded. Null for the list that came with Covey. */
  updatedAt: number | null;
  /** Where an update comes from. */
  url: string;
}

/**
 * Try a provider by fetching its models, and save what is given only if that works.
 *
 * A new provider needs `protocol` and `baseUrl`. A saved key is never sent to a new address.
 */
export interface ProviderConnect {
  name: string;
  apiKey?: string | null;
  baseUrl?: string | null;
  protocol?: ModelProtocol | null;
  /** With it, a name that is in use is a `conflict`. */
  isNew?: boolean;
}

export interface ProviderInfo {
  name: string;
  /** For people: the vendor's name, or else `name`. */
  title: string;
  protocol: ModelProtocol;
  /** It holds `${NAME}` where that variable, or an address of one's own, is still needed. */
  baseUrl: string;
  builtIn: boolean;
  /** A server that the person runs, such as Ollama, which needs no key. */
  local: boolean;
  /** Where its key comes from. The key itself never leaves the host. */
  key: "command" | "environment" | "missing" | "not-needed" | "stored";
  keyVariable: string | null;
  /** Whether the home's `config.toml` has a table for it. */
  configured: boolean;
}

/** The built-in providers and the configured ones. */
export type ProviderList = Record<string, never>;

/**
 * Forget a provider's stored key and settings, and a default model that needs them.
 *
 * `request.undo` puts them back.
 */
export interface ProviderRemove {
  name: string;
}

export interface Providers {
  providers: ProviderInfo[];
}

export interface Pull {
  number: number;
  title: string;
  url: string;
  state: "closed" | "merged" | "open";
  draft: boolean;
  /** The branch that it would be merged into. */
  base: string;
  /** Its last commit. */
  head: string;
}

export interface PullCheck {
  /** A new run of the same check has a new one. */
  id: string;
  name: string;
  state: CheckState;
  summary: string;
  url: string;
  /** Whether the session's agent has been given it. */
  sent: boolean;
}

export interface PullComment {
  id: string;
  author: string;
  text: string;
  time: number;
  url: string;
  path: string;
  line: number | null;
  verdict: "approved" | "changes-requested" | null;
  sent: boolean;
}

/** Have the web host send each failed check, and each comment of someone with write access. */
export interface PullFollow {
  sessionId: string;
  on?: boolean;
}

/** The pull request of a session's branch, with its checks and comments, from the forge. */
export interface PullGet {
  sessionId: string;
}

/** Push the session's branch and open its pull request, unless the branch has one already. */
export interface PullOpen {
  sessionId: string;
  title: string;
  body?: string;
  base?: string | null;
  draft?: boolean;
  /** As for `git.push`. */
  revision?: string | null;
  skipHooks?: boolean;
}

export interface PullOpened {
  pull: Pull;
  isNew: boolean;
}

/** Give the agent failed checks with their logs, and comments, marked as the forge's text. */
export interface PullSend {
  sessionId: string;
  /** From `pull.get`. By default, each failed check and comment that has not been sent. */
  ids?: string[] | null;
}

export interface PullSent {
  count: number;
}

export interface PullStatus {
  /** `OWNER/NAME` on the forge. Empty if no remote is on a forge that Covey knows. */
  repository: string;
  /** In that case the remote's host, if it has one, for `forge.add`. */
  unknownHost: string;
  /** The branch into which a new pull request would go. */
  base: string;
  canOpen: boolean;
  pull: Pull | null;
  checks: PullCheck[];
  /** Oldest first. */
  comments: PullComment[];
  following: boolean;
}

export interface PushTarget {
  remote: string;
  /** Without any login that it holds. */
  url: string;
  branch: string;
  /** Whether the remote lacked the branch at the last fetch. */
  isNew: boolean;
  /** How many commits a push would send. */
  ahead: number;
  /** Names the last commit together with this address and branch. */
  revision: string;
}

export interface Question {
  id: string;
  text: string;
  options: string[];
  multiple: boolean;
}

/** Its `rpcId` is the ask's id. Sent again on each connection until it is answered. */
export interface QuestionRequested {
  sessionId: string;
  ask: Ask;
}

export interface QuestionResolved {
  sessionId: string;
  askId: string;
}

export interface Questions {
  kind: "question";
  questions: Question[];
}

export interface Queued {
  inputId: string;
}

export interface Reasoning {
  kind: "reasoning";
  text: string;
  wire?: Record<string, unknown>;
}

export interface Reloaded {
  mounts: Mount[];
}

/** How the turn that read an input ended. */
export interface Reply {
  outcome: Outcome;
  /** The turn's last assistant message. */
  text: string;
  error: Failure | null;
}

/** The wait ends when an input whose sender has this `requestId` and is a reply is queued. */
export interface ReplyAwaited {
  requestId: string;
  /** Who owes it. */
  sessionId: string;
  isQuestion: boolean;
  /** An earlier reply told of a halt, and the session that owes this one has gone on since. */
  isRenewed: boolean;
}

export interface ReplyOwed {
  requestId: string;
  /** Who waits for it. */
  sessionId: string;
  inputId: string;
  /** From a descendant that this session waits on, so it is due when a turn ends, not at idle. */
  isQuestion: boolean;
  /** The earlier request for the same input, whose reply told of a halt. */
  renews: string | null;
}

export interface ReplySent {
  requestId: string;
  outcome: Outcome;
  /** If not, the reply told of a halt, and the request is renewed when the session goes on. */
  isFinal: boolean;
}

export interface ReplyState {
  /** Null while the input waits or its turn is open. */
  reply: Reply | null;
}

/**
 * Take back a removal that the same token asked for over HTTP in the last ten minutes.
 *
 * It works once, and not after a restart of the host. Otherwise it is `not-found`.
 */
export interface RequestUndo {
  /** Of the request to take back. */
  rpcId: string;
}

/** What putting the files back did, or in a preview what it would do. */
export interface Restored {
  files: FileRestore[];
  conflicts: FileConflict[];
  /** What cannot be said of single files, such as that a turn on the way has no checkpoint. */
  warnings: string[];
}

/** Holds `value` if `ok`, and `error` if not. */
export interface Result {
  ok: boolean;
  value?: unknown;
  error?: RpcError;
}

export interface Reverted {
  /** For `review.undoRevert`. It stays valid until the session is deleted. */
  revertId: string;
}

export interface Review {
  /** The script, and modules beside it, if an agent may have changed them unseen. */
  sources: Source[];
  digest: string;
}

/** One file of `review.list`. */
export interface ReviewDiff {
  sessionId: string;
  path: string;
  compare?: Comparison;
  /** As `review.list` gives it. */
  movedFrom?: string | null;
}

export interface ReviewFile {
  /**
   * Relative to the session's folder, or absolute in an added one.
   *
   * A byte that is not UTF-8 is shown as `\xNN`.
   */
  path: string;
  status: "added" | "deleted" | "modified";
  /** Lines. */
  added: number;
  removed: number;
  /**
   * Why it has no counts and no diff. Of these, `binary` and `ignored` files can be put back.
   *
   * `ignored`: git ignores it, so it may hold secrets. `repository`: it is a submodule or a clone,
   * which only a comparison with git lists.
   */
  omitted: "binary" | "ignored" | "lost" | "repository" | "too-large" | "unreadable" | null;
  /** Somebody else may have made the change, so a restore leaves it unless it is included. */
  shared: boolean;
  /** It changes whenever either side of the file does. */
  version: string;
  /** A lock file, or one that a program wrote. */
  generated: boolean;
  /** Its old path, if it was renamed. It is then `modified`, and the old path is not listed. */
  movedFrom: string | null;
}

/**
 * The files that differ in a comparison. It changes nothing, not even git's index.
 *
 * `invalid` if the comparison needs a repository or a base that is not there.
 */
export interface ReviewList {
  sessionId: string;
  compare?: Comparison;
}

export interface ReviewListing {
  /** By path, and at most 2,000. */
  files: ReviewFile[];
  /** How many files changed, listed or not. */
  total: number;
  /** Why changes may be missing. */
  warnings: string[];
  /** `branch`: what it was compared against. */
  base: string;
  /** `branch`: other choices for `base`, the most recent first. */
  branches: string[];
}

/**
 * Take back the changes to a file, or one hunk of them. The file is backed up first.
 *
 * Other lines that were saved since are kept. Where that cannot be done, or the comparison no
 * longer has this `version`, it is refused as `conflict`, and nothing is written.
 */
export interface ReviewRevert {
  sessionId: string;
  path: string;
  version: string;
  compare?: Comparison;
  /** Counted from 0 in `review.diff`. */
  hunk?: number | null;
  /** As `review.list` gives it. The revert of the whole file then also moves it back. */
  movedFrom?: string | null;
}

/** Bring back what a revert took away. It keeps later lines, or is refused, as a revert is. */
export interface ReviewUndoRevert {
  sessionId: string;
  revertId: string;
}

export interface ReviewedFile {
  version: string;
  /** A unified diff from its first `@@` on. Empty if the file is `omitted` or no line changed. */
  hunks: string;
  /** Whether `hunks` was cut at 1,000,000 bytes. */
  truncated: boolean;
  /** The old text, for more context. None if there is none, or if it is over that size. */
  before: string | null;
  /** In octal, as `100644`. None if there was no file. */
  oldMode: string | null;
  newMode: string | null;
}

/** A session keeps its role as it was at the session's start. */
export interface Role {
  name: string;
  description: string;
  prompt: string;
  /** As its file names it. */
  model: string | null;
  effort: Effort | null;
  mode: Mode | null;
  /** Names, in which `*` is any characters. Null stands for all. */
  tools: string[] | null;
  deniedTools: string[];
  /** It comes with Covey. */
  shipped: boolean;
}

/** The roles that a session in this folder can be given, by name. */
export interface RoleList {
  cwd: string;
}

export interface Roles {
  roles: Role[];
}

export interface RpcError {
  code: ErrorCode;
  message: string;
  details: ErrorDetails;
}

/** Validate and save a rule, in place of the rule `replaces`, whose comment it keeps. */
export interface RuleAdd {
  effect: Effect;
  rule: string;
  folder?: string | null;
  replaces?: string | null;
  /** The effect and folder of `replaces`, if they are not those of the new rule. */
  movedFrom?: RulePlace | null;
}

export interface RuleInfo {
  effect: Effect;
  /** Such as `bash(git status *)`, `edit(docs/**)`, `read(.env)` or `fetch(localhost:3000)`. */
  rule: string;
  /** The folder to which it is limited; null for all. */
  folder: string | null;
  /** False for a project's own rules, which are changed in the project's file. */
  editable: boolean;
  /** Why this rule has no effect. If it is a deny or ask rule, every call asks meanwhile. */
  error: string | null;
}

/** The home's rules, and with `cwd` those of that project too. */
export interface RuleList {
  cwd?: string | null;
}

export interface RulePlace {
  effect: Effect;
  folder?: string | null;
}

/** Remove one of the home's rules. `request.undo` puts it back. */
export interface RuleRemove {
  effect: Effect;
  rule: string;
  folder?: string | null;
}

export interface Rules {
  rules: RuleInfo[];
}

export interface SandboxState {
  available: boolean;
  /** Why there is none, and how to get one. */
  reason: string | null;
  /** Why a folder can have no network of its own. Commands then ask, unless `network` is set. */
  networkProblem: string | null;
}

export interface Schedule {
  scheduleId: string;
  title: string;
  work: ScheduledWork;
  cwd: string;
  machine: string | null;
  worktree: boolean;
  /** The session in which it runs. Null if each run gets a new one. */
  sessionId: string | null;
  cron: string | null;
  timezone: string;
  maxCost: number;
  /** The agent of `sessionId` has asked for it. */
  byAgent: boolean;
  paused: boolean;
  /** The next three. The first lies in the past if it waits for a run to end, or for a host. */
  nextTimes: number[];
  /** The latest first. */
  runs: ScheduledRun[];
}

/**
 * Give one of `prompt`, `goal` and `script`, and either `cron` or `at`.
 *
 * Each run gets a new session as `session.create` makes it, unless `sessionId` names one. The
 * same `key` gives the same schedule.
 */
export interface ScheduleCreate {
  cwd?: string;
  title?: string | null;
  agent?: string | null;
  model?: string | null;
  effort?: Effort | null;
  mode?: Mode | null;
  parentId?: string | null;
  prompt?: string | null;
  key?: string | null;
  /** Work in a new git worktree and branch of the repository at `cwd`. */
  worktree?: boolean;
  /** More servers for this session, by name, as in `mcp.json`. They are kept out of its log. */
  mcpServers?: Record<string, Record<string, unknown>> | null;
  /** More extensions for this session, by absolute path. */
  extensions?: string[] | null;
  /** More folders that it may change as its own. By default, a child has its parent's. */
  addDirs?: string[] | null;
  /** The environment of its commands, in place of the host's. A child has its parent's. */
  env?: Record<string, string> | null;
  /** The machine on which `cwd` is, as `NAME:/path` also says. A child has its parent's. */
  machine?: string | null;
  /** One from `role.list`. It gives a prompt and tools, and a model and mode unless set here. */
  role?: string | null;
  /** With `worktree`: the commit or branch at which it begins, in place of the checkout's HEAD. */
  worktreeStart?: string | null;
  sessionId?: string | null;
  goal?: string | null;
  /** The command whose success meets the goal. */
  check?: string | null;
  script?: string | null;
  args?: string[];
  /** Five fields, or `@hourly`, `@daily`, `@weekly` or `@monthly`. */
  cron?: string | null;
  /** Such as `Europe/Paris`. By default, the host's. */
  timezone?: string | null;
  at?: number | null;
  /** US dollars for each run, children included. */
  maxCost?: number;
}

/** All schedules, the oldest first. */
export type ScheduleList = Record<string, never>;

/** The next three times of a cron expression. */
export interface SchedulePreview {
  cron: string;
  timezone?: string | null;
  /** By default, now. */
  after?: number | null;
}

/** Its sessions stay, and a run that has started goes on. */
export interface ScheduleRemove {
  scheduleId: string;
}

/** Start a run now, beside the scheduled ones. Refused as `busy` while the last one runs. */
export interface ScheduleRun {
  scheduleId: string;
}

/** Change what is given. A cron's occasions that pass during a pause are not made up for. */
export interface ScheduleUpdate {
  scheduleId: string;
  paused?: boolean | null;
  title?: string | null;
  work?: ScheduledWorkInit | null;
  cron?: string | null;
  timezone?: string | null;
  at?: number | null;
  maxCost?: number | null;
}

export interface ScheduledRun {
  number: number;
  startedAt: number;
  /** Null if its session has been deleted. */
  sessionId: string | null;
  endedAt: number | null;
  /** Null while it runs. */
  outcome: Outcome | null;
  error: string | null;
  /** Children included. Null while it runs, or if no price is known. */
  cost: number | null;
}

export interface ScheduledWork {
  kind: "goal" | "prompt" | "script";
  /** The prompt, the goal, or the script's name or path. */
  text: string;
  check: string | null;
  args: string[];
}

export interface ScheduledWorkInit {
  kind: "goal" | "prompt" | "script";
  /** The prompt, the goal, or the script's name or path. */
  text: string;
  check?: string | null;
  args?: string[];
}

export interface Schedules {
  schedules: Schedule[];
}

export interface Script {
  name: string;
  path: string;
  /** The first line of its docstring. */
  description: string;
}

/** The scripts in `.covey/scripts/`, from a session's folder up to its repository's root. */
export interface ScriptList {
  sessionId: string;
}

/** What a person must be shown before they run a script. As a rule that is nothing. */
export interface ScriptReview {
  sessionId: string;
  path: string;
}

/**
 * Start a script for a person: with the session's authority, but outside its sandbox.
 *
 * Refused as `conflict` while there is something to review, unless `reviewed` is its digest.
 */
export interface ScriptRun {
  sessionId: string;
  /** A name from `script.list`, or a path from the session's folder. */
  path: string;
  args?: string[];
  detach?: boolean;
  reviewed?: string | null;
}

/**
 * An attached script is about to wait for a session to go idle. The Python client calls this.
 *
 * Refused as `conflict` if that session waits for the script. Otherwise it counts as a wait of
 * the script's own session, so that no later message can close a circle.
 */
export interface ScriptWait {
  sessionId: string;
}

export interface Scripts {
  scripts: Script[];
}

/** A provider has run a web search, in a request of its own. */
export interface SearchCharged {
  model: string;
  /** Its cost includes the provider's fee. */
  usage: Usage;
}

export interface Sender {
  /**
   * `script`, `job`: how one ended. `goal`: Covey's own push to keep at a goal. `wake`: the
   * note that the agent left for itself. `forge`: an issue, comments or checks.
   */
  kind: "forge" | "goal" | "job" | "message" | "reply" | "script" | "wake";
  sessionId?: string;
  /**
   * Of the session as it was then, or the script's path, or the job's command, or what
   * on the forge it is about.
   */
  title?: string;
  /** What the receiver works on from here. Without one, it keeps its own. */
  errand?: Errand;
  /** Of the request that this reply answers, or of this message if it expects one. */
  requestId?: string;
  outcome?: Outcome;
  error?: string;
}

export interface ServerRequest {
  type: "server-request";
  rpcId: string;
  method: string;
  payload: unknown;
}

export interface ServerResponse {
  type: "server-response";
  rpcId: string;
  result: Result;
}

export interface SessionAdded {
  sessionId: string;
  session: Summary;
}

/**
 * Move the head to any entry; 1 is the empty start. Nothing is deleted. `busy` unless idle.
 *
 * The model, effort, todo list and extension state become those of that entry.
 */
export interface SessionBranch {
  sessionId: string;
  entry: number;
  /** Also put the files as they were there. */
  restoreFiles?: boolean;
  /** Go on to the newest entry below `entry`. This flips to a sibling. */
  toLeaf?: boolean;
  /**
   * Carry over a summary of what is left behind, as a `context/note` on the topic `branch`.
   *
   * It waits for the model. If that fails, the answer is `unavailable` and nothing moves.
   */
  summarise?: boolean;
  /**
   * With `restoreFiles`: also put these back, although their changes are `shared`.
   *
   * A folder stands for all in it, and `.` for everything. A path that the move does not concern is
   * `invalid`.
   */
  include?: string[];
  /** With `restoreFiles`: leave these as they are. It wins over `include`. */
  exclude?: string[];
}

/**
 * Stop the session and the children it waits on, and answer once its turn has ended.
 *
 * Queued inputs and arriving replies are held, not lost.
 */
export interface SessionCancel {
  sessionId: string;
}

/** Only what changed is present. */
export interface SessionChanged {
  title?: string;
  pinned?: boolean;
  archived?: boolean;
  unread?: boolean;
  /** Unless a model is given too, the session goes back to that agent's default. */
  agent?: string;
  model?: string;
  effort?: Effort;
  mode?: Mode;
  addDirs?: string[];
}

/** Run a slash command, named without its slash. */
export interface SessionCommand {
  sessionId: string;
  name: string;
  args?: string;
  /** They go with the first prompt that the command sends. */
  attachments?: Attachment[];
}

/** The slash commands that a session takes. */
export interface SessionCommands {
  sessionId: string;
}

/**
 * Start a turn that puts a `context/summary` in place of the history. `busy` unless idle.
 *
 * It answers once the turn is open. The turn's end says whether it worked.
 */
export interface SessionCompact {
  sessionId: string;
  /** What the summary should keep. */
  note?: string;
}

/** Store a new session, with its first prompt if given. The same `key` gives the same one. */
export interface SessionCreate {
  cwd: string;
  title?: string | null;
  agent?: string | null;
  model?: string | null;
  effort?: Effort | null;
  mode?: Mode | null;
  parentId?: string | null;
  prompt?: string | null;
  key?: string | null;
  /** Work in a new git worktree and branch of the repository at `cwd`. */
  worktree?: boolean;
  /** More servers for this session, by name, as in `mcp.json`. They are kept out of its log. */
  mcpServers?: Record<string, Record<string, unknown>> | null;
  /** More extensions for this session, by absolute path. */
  extensions?: string[] | null;
  /** More folders that it may change as its own. By default, a child has its parent's. */
  addDirs?: string[] | null;
  /** The environment of its commands, in place of the host's. A child has its parent's. */
  env?: Record<string, string> | null;
  /** The machine on which `cwd` is, as `NAME:/path` also says. A child has its parent's. */
  machine?: string | null;
  /** One from `role.list`. It gives a prompt and tools, and a model and mode unless set here. */
  role?: string | null;
  /** With `worktree`: the commit or branch at which it begins, in place of the checkout's HEAD. */
  worktreeStart?: string | null;
}

/** Always `seq` 1, and the root of the entry tree. */
export interface SessionCreated {
  cwd: string;
  agent: string;
  model: string | null;
  effort: Effort;
  mode: Mode;
  title: string;
  parentId: string | null;
  /** From the root of its team down to its parent. */
  ancestors: string[];
  forkedFrom: ForkOrigin | null;
  /** The real paths of more folders that it may change as its own. */
  addDirs: string[];
  /**
   * The name of the machine on which its folders are. Null for the host's own.
   *
   * In a pool it is `POOL@ID`, which the sessions of one worktree share.
   */
  machine: string | null;
  role: Role | null;
}

/** Stop a session and the children it waits on, and remove it for good. Its children stay. */
export interface SessionDelete {
  sessionId: string;
}

/**
 * More of a draft, for the sessions that the stream names. Deltas are not history.
 *
 * `text`, `reasoning` and `activity` (a line such as "Queued by the provider") belong to the reply
 * under way, and end with the next `assistant/message`, `step/retry` or `turn/end`. `output`
 * belongs to a call, and ends with its `tool/result`. The event holds the whole text: the last
 * deltas before it may never be sent.
 */
export interface SessionDelta {
  sessionId: string;
  kind: DraftKind;
  text: string;
  /** Whether `text` replaces the draft instead of extending it. The first one always does. */
  reset: boolean;
  callId: string | null;
}

/**
 * Send another text in place of the `user/message` `entry`, on a new branch beside it.
 *
 * The turn starts at once, with the session's present model and effort. `busy` unless idle.
 */
export interface SessionEdit {
  sessionId: string;
  entry: number;
  text: string;
  keepAttachments?: boolean;
  restoreFiles?: boolean;
  summarise?: boolean;
  include?: string[];
  exclude?: string[];
}

/** For the sessions that the stream names. */
export interface SessionEvent {
  sessionId: string;
  event: AnyEvent;
}

export interface SessionExtensions {
  /** In the order in which their hooks run. */
  extensions: ExtensionInfo[];
  templates: TemplateInfo[];
  /** Folders whose extensions are ignored until they are trusted. */
  untrusted: string[];
}

/**
 * Copy the branch up to `entry`, by default the head, into a new idle session.
 *
 * It has `forkedFrom`, the same folder, and no parent, inbox or debts. The origin may be running.
 */
export interface SessionFork {
  sessionId: string;
  entry?: number | null;
  title?: string | null;
}

/** A session's summary. */
export interface SessionGet {
  sessionId: string;
}

/**
 * A page of the branch from its end, or from just before the entry `before`.
 *
 * A page grows past `limit` rather than part a message from its tool results. It is shorter once
 * its images take 16 MB, so follow `hasMore`.
 */
export interface SessionHistory {
  sessionId: string;
  before?: number | null;
  limit?: number;
  /** Read the branch that ends with this entry, without moving the head. `before` overrides it. */
  end?: number | null;
}

/** Restore a session from its whole log. Work that was under way arrives stopped. */
export interface SessionImport {
  sessionId: string;
  events: EventInit[];
}

/** What the model was sent to get the assistant message `entry`. */
export interface SessionInspect {
  sessionId: string;
  entry: number;
}

/** Name an entry, such as a node's `end`. An empty label removes its name. */
export interface SessionLabel {
  sessionId: string;
  entry: number;
  label: string;
}

/** Sessions, pinned first, then latest updated. Each filter that is given narrows the list. */
export interface SessionList {
  parentId?: string | null;
  cwd?: string | null;
  archived?: boolean | null;
  limit?: number;
  after?: string | null;
}

/**
 * Every event of a session in order, on the branch or not: what an export holds.
 *
 * A page is shorter than `limit` once its images take 16 MB, so follow `hasMore`.
 */
export interface SessionLog {
  sessionId: string;
  after?: number;
  limit?: number;
}

export interface SessionPage {
  sessions: Summary[];
  /** The `after` of the next page; null on the last. */
  next: string | null;
  /** The `since` at which the stream takes over. */
  cursor: string;
}

/** Commit an input to the inbox. Unless it is an `inject`, it also resumes a stopped session. */
export interface SessionPrompt {
  sessionId: string;
  text: string;
  delivery?: Delivery;
  attachments?: Attachment[];
  limits?: LimitsInit | null;
  key?: string | null;
}

export interface SessionRemoved {
  sessionId: string;
}

/**
 * How the work on an input ended. A held or removed input counts as `cancelled`.
 *
 * That is the turn that read it, and the turns that then read its children's replies.
 */
export interface SessionReply {
  sessionId: string;
  inputId: string;
}

/**
 * Carry on a turn that failed, hit a limit or was interrupted, then release held inputs.
 *
 * The session's goal goes on too, and so do the children that its stop or a failure halted.
 * A request that waits for its provider is tried at once.
 */
export interface SessionResume {
  sessionId: string;
}

export type SessionResumed = Record<string, never>;

/**
 * Have the last `user/message` at or above `entry` answered again, on a new branch.
 *
 * The turn starts at once, with the session's present model and effort. `busy` unless idle.
 */
export interface SessionRetry {
  sessionId: string;
  /** Any entry of the reply; by default the head. */
  entry?: number | null;
  restoreFiles?: boolean;
  summarise?: boolean;
  include?: string[];
  exclude?: string[];
}

/** Cut short the `wait` of a session and of its descendants. Without one, nothing happens. */
export interface SessionRetryNow {
  sessionId: string;
}

/** A schedule made the session for one of its runs. */
export type SessionScheduled = Record<string, never>;

/** Messages and titles that hold every word of the query, or its beginning; newest first. */
export interface SessionSearch {
  query: string;
  limit?: number;
}

/**
 * The messages on the current branch that have alternatives.
 *
 * Ask again after a `head/moved`, and after the first message that follows one.
 */
export interface SessionSiblings {
  sessionId: string;
}

export interface SessionStatus {
  sessionId: string;
  previousStatus: Status;
  status: Status;
  occurredAt: number;
  /** That of its `session/status` event. */
  seq: number;
}

/** The open turn, if any, must end; inputs are held until the session resumes. */
export interface SessionStopped {
  /** `failure`: a turn failed with inputs queued behind it. Children and scripts work on. */
  by: Stopper;
  /** The stop of a session that waited on this one has reached it. */
  withParent: boolean;
}

/**
 * Stop and archive a session, and delete it 25 seconds later, unless this is undone.
 *
 * It stays if it is unarchived or set to work meanwhile, or if the host ends first.
 */
export interface SessionTrash {
  sessionId: string;
}

/** All branches of a session in outline: a node for each user's message, reply and summary. */
export interface SessionTree {
  sessionId: string;
}

/** Change what is given. A model, effort or mode applies from the next step or call. */
export interface SessionUpdate {
  sessionId: string;
  title?: string | null;
  pinned?: boolean | null;
  archived?: boolean | null;
  unread?: boolean | null;
  model?: string | null;
  effort?: Effort | null;
  /** A stricter one binds its descendants too. None can be freer than its parent's. */
  mode?: Mode | null;
  /** Refused as `busy` while a turn is open. */
  agent?: string | null;
  mcpServers?: Record<string, Record<string, unknown>> | null;
  extensions?: string[] | null;
  /** Replaces its added folders from the next turn. Its descendants gain and lose them too. */
  addDirs?: string[] | null;
  /** Replaces the environment of its commands from the next turn. */
  env?: Record<string, string> | null;
  /**
   * The new place of a folder that has moved. Checkpoints and children in it follow.
   *
   * Refused as `busy` while a turn is open, and for a worktree. No agent may give it.
   */
  cwd?: string | null;
}

/** Something in the summary changed, other than `head`, `seq` and `updatedAt` alone. */
export interface SessionUpdated {
  sessionId: string;
  session: Summary;
}

/** What a new session starts with: in the folder `cwd`, if given. */
export interface SettingsGet {
  cwd?: string | null;
}

/** Change what is given in the home's `config.toml`, and keep the rest of the file. */
export interface SettingsUpdate {
  model?: string | null;
  effort?: Effort | null;
  mode?: Mode | null;
}

/** What a new session of Covey's own agent would load in a folder, and what it would not. */
export interface SetupGet {
  cwd: string;
}

export interface SetupItem {
  kind: SetupKind;
  name: string;
  /** Empty for what comes with Covey. */
  file: string;
  /** An estimate of what it adds to every request. */
  tokens: number;
}

export interface SetupReport {
  loaded: SetupItem[];
  leftOut: LeftOut[];
}

export interface SharedKeys {
  /** The providers' variables for which the host keeps a value of its own, or none. */
  unused: string[];
}

/** A place where the current branch is one of several. */
export interface Siblings {
  /** The message on the current branch at which to show the choice. */
  entry: number;
  /** It and its alternatives, oldest first. Flip to one with `session.branch` and `toLeaf`. */
  entries: number[];
}

export interface Source {
  path: string;
  text: string;
}

export interface Startup {
  stage: "agent" | "mounts" | "started" | "stored";
  error: string | null;
  retryable: boolean | null;
}

/** A session that never logs one is `stored` until its first turn, and then `started`. */
export interface StartupChanged {
  startup: Startup;
}

export interface StatusChanged {
  previousStatus: Status;
  status: Status;
}

/** A model request failed, what it had streamed is void, and it will be sent again. */
export interface StepRetry {
  /** The one that failed, from 1. */
  attempt: number;
  maxAttempts: number;
  delayMs: number;
  cause: string;
  /** If set, attempts go on until then, past `maxAttempts`. Later ones only change the `wait`. */
  until: number | null;
}

/** For the person, not the model. */
export interface StepWarning {
  text: string;
}

export interface Summary {
  sessionId: string;
  title: string;
  cwd: string;
  agent: string;
  /** `provider/model`; null while it follows the default, which ends with its first reply. */
  model: string | null;
  effort: Effort;
  mode: Mode;
  status: Status;
  parentId: string | null;
  pinned: boolean;
  archived: boolean;
  /** A turn has ended since somebody last marked the session as read. */
  unread: boolean;
  stopped: boolean;
  head: number;
  /** That of its latest event. */
  seq: number;
  asks: Ask[];
  mounts: Mount[];
  startup: Startup;
  /** The sum of all steps. */
  usage: Usage;
  /** The size of the latest request and its reply. */
  contextTokens: number;
  contextWindow: number | null;
  lastOutcome: Outcome | null;
  createdAt: number;
  updatedAt: number;
  /** The sessions that owe it a reply. */
  waitingOn: string[];
  forkedFrom: ForkOrigin | null;
  worktree: Worktree | null;
  goal: Goal | null;
  /** More folders that it may change as its own. */
  addDirs: string[];
  /** The provider or machine that a `running` session waits for, and until when. */
  wait: Wait | null;
  /** The name of the machine on which its folders are. Null for the host's own. */
  machine: string | null;
  role: string | null;
  /** A schedule made it for one of its runs. */
  scheduled: boolean;
}

/** A summary was paid for but not kept. The history is as it was. */
export interface SummaryRejected {
  usage: Usage;
}

/** A command or a script that runs in the background. */
export interface Task {
  taskId: string;
  command: string;
  /** `lost`: it ended with the Covey process that ran it. */
  state: "exited" | "lost" | "running" | "stopped";
  startedAt: number;
  /** Also set while it is `running`, if it was attached and only what it left behind runs on. */
  endedAt: number | null;
  exitCode: number | null;
  /** Its path, if it is one. */
  script: string | null;
  /** Whether the session waits for it, as for a child. */
  attached: boolean;
  /** A person started it, so its end starts no turn. */
  byPerson: boolean;
}

export interface TaskChanged {
  task: Task;
}

/** A session's running tasks, and the latest that have ended. */
export interface TaskList {
  sessionId: string;
}

/** The end of what a task has printed. With `offset`, the next piece from that byte on. */
export interface TaskOutput {
  sessionId: string;
  taskId: string;
  offset?: number | null;
}

/**
 * Start a command of the person's own in the session's folder, as a task with `byPerson`.
 *
 * It runs outside the sandbox and asks nothing, in any mode. When it ends, the command and its
 * output are injected, so the model reads them at its next step. No turn starts.
 */
export interface TaskRun {
  sessionId: string;
  command: string;
}

/** End a task, and answer once it has stopped. */
export interface TaskStop {
  sessionId: string;
  taskId: string;
}

export interface TaskText {
  task: Task;
  text: string;
  nextOffset: number | null;
}

export interface Tasks {
  tasks: Task[];
}

export interface Team {
  rootId: string;
  /** Oldest first, so a parent comes before its children. */
  members: Member[];
}

/** The whole tree to which a session belongs, from its root down. */
export interface TeamGet {
  sessionId: string;
}

/** The team tools, as a model is shown them. */
export type TeamListTools = Record<string, never>;

/** A Markdown file that is a slash command. */
export interface TemplateInfo {
  command: Command;
  file: string;
  /** Why it cannot be used. */
  error: ExtensionProblem | null;
}

/** Close a terminal. All that it started ends 25 seconds later, unless this is undone. */
export interface TerminalClose {
  sessionId: string;
  terminalId: string;
}

export interface TerminalInfo {
  terminalId: string;
  /** Its shell and its number, such as `bash 2`. */
  name: string;
}

export interface TerminalInfos {
  terminals: TerminalInfo[];
}

/** A session's terminals, oldest first. One whose shell has exited stays until it is closed. */
export interface TerminalList {
  sessionId: string;
}

/** Start the person's shell in the session's folder, outside the sandbox. */
export interface TerminalOpen {
  sessionId: string;
  columns?: number;
  rows?: number;
}

export interface TerminalOutput {
  data: string;
  /** Where `data` begins. It is past the one asked for if what lay between is no longer kept. */
  offset: number;
  /** Given once the shell has exited and `data` is the last of its output. */
  exitCode: number | null;
}

/**
 * What a terminal has printed from the byte `offset` on, of which the last megabyte is kept.
 *
 * With `wait`, it answers once there is something, or else after 20 seconds.
 */
export interface TerminalRead {
  sessionId: string;
  terminalId: string;
  offset?: number;
  wait?: boolean;
}

/** Tell a terminal's programs the size of its window. */
export interface TerminalResize {
  sessionId: string;
  terminalId: string;
  columns: number;
  rows: number;
}

/** Type into a terminal. A repeat of one of its latest writes, by its `key`, does nothing. */
export interface TerminalWrite {
  sessionId: string;
  terminalId: string;
  data: string;
  key?: string | null;
}

export interface Text {
  kind: "text";
  text: string;
  /** What the provider needs back unchanged. Only the adapter that wrote it reads it. */
  wire?: Record<string, unknown>;
}

/** A text file attached to a prompt. */
export interface TextFile {
  name: string;
  text: string;
}

export interface Timing {
  startedAt: number;
  firstTokenMs: number | null;
  totalMs: number;
}

export interface Todo {
  text: string;
  state: "active" | "done" | "pending";
}

export interface TodoList {
  todos: Todo[];
}

export interface TokenInfo {
  tokenId: string;
  kind: "browser" | "program";
  name: string;
  createdAt: number;
  /** Whether this request was made with it. */
  isOwn: boolean;
}

export interface TokenInfos {
  tokens: TokenInfo[];
}

/** The stored tokens, oldest first, without their secrets. */
export type TokenList = Record<string, never>;

/**
 * Revoke a token, and sign out the browsers that signed in with it.
 *
 * `request.undo` makes them valid again.
 */
export interface TokenRevoke {
  tokenId: string;
}

export interface ToolCall {
  kind: "call";
  /** Unique within its message only: providers repeat ids across turns. */
  id: string;
  name: string;
  /** They need not be valid JSON. */
  arguments: string;
  wire?: Record<string, unknown>;
  /** What the model wrote, where Covey has mended the name or the arguments. */
  original?: WrittenCall;
}

export interface ToolList {
  tools: ToolSpec[];
}

/** Answers the call of this id in the latest assistant message. */
export interface ToolResult {
  callId: string;
  name: string;
  text: string;
  /** `unknown`: it started, and was cancelled or cut by a crash before its end. */
  state: "denied" | "done" | "failed" | "not-run" | "unknown";
  images: Image[];
  change: FileChange | null;
  /** The content hash of each real path that the model now knows, to catch stale edits. */
  seen: Record<string, string>;
  durationMs: number | null;
  /** The files after the first, where a patch has changed several. */
  moreChanges: FileChange[];
}

export interface ToolSpec {
  name: string;
  description: string;
  /** A JSON Schema whose root is an object. */
  parameters: Record<string, unknown>;
}

/** Committed before the call has any effect. A call that was refused has none. */
export interface ToolStart {
  callId: string;
  /** Whether it may safely run again after a crash. */
  readOnly: boolean;
}

export interface Tree {
  /** The `end` of a node, or 1. */
  head: number;
  /** Oldest first, so each comes after its parent. */
  nodes: Node[];
}

export interface TurnEnd {
  outcome: Outcome;
  /** Why, for any outcome but `completed` and `cancelled`. */
  error: Failure | null;
}

export interface TurnStart {
  limits: Limits;
  /** `follow-up`: a reply, a script's result or a goal carries on the work of the turn before. */
  purpose: "compact" | "follow-up" | "input" | "retry";
  /** With `compact`: what the person wants the summary to keep. */
  note: string;
}

export interface Usage {
  /** All of the prompt, cached or not. */
  inputTokens: number;
  /** Reasoning included. */
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  /** In US dollars; null where no price is known. */
  cost: number | null;
}

/** Cost, tokens and cache hits. */
export interface UsageGet {
  by?: UsageGrouping;
  /** The first day to count, as `2026-01-31`. */
  since?: string | null;
  /** Where the days begin, such as `Europe/Paris`. By default, in the host's. */
  timezone?: string | null;
}

export interface UsageReport {
  /** Days in order, without those that used nothing. Folders and models, the dearest first. */
  rows: UsageRow[];
  total: UsageRow;
  dailyBudget: DailyBudget | null;
}

export interface UsageRow {
  /** A day as `2026-01-31`, a folder or a model. A worktree counts as its origin. */
  name: string;
  /** Its `cost` is that of the tokens with a price, and null if none has one. */
  usage: Usage;
  /** Those of its input and output tokens whose cost is unknown. */
  unpricedTokens: number;
}

/** Set `limits.daily_budget` in the home's `config.toml`, or remove it with null. */
export interface UsageSetBudget {
  dailyBudget: number | null;
}

export interface UserMessage {
  inputId: string;
  delivery: Delivery;
  text: string;
  images: Image[];
  files: TextFile[];
  sender: Sender | null;
}

/** A request that a model or a machine cannot answer yet. Its turn stays open. */
export interface Wait {
  /** `queue`: it is in line with other sessions, under the provider's limit. */
  reason: WaitReason;
  /** The session's `provider/model`, `agent/model` for another agent, or its machine's name. */
  model: string;
  /** A sentence for the person, with the provider's own words. */
  cause: string;
  since: number;
  /** When it is tried again. Null in a `queue`, and for a `machine`, which is tried often. */
  retryAt: number | null;
  /** When Covey gives up. The time that attempts take, or that others are served, is added. */
  until: number;
  /** How many have failed. */
  attempts: number;
  /** How many of those may have cost tokens. */
  paidAttempts: number;
  /** It has lasted long enough to tell a person who is away. */
  isLong: boolean;
  /** Of the long waits for one provider, only the first does. */
  notifies: boolean;
}

/** The open turn's wait, or null once it is over. The turn's end also ends it. */
export interface WaitChanged {
  wait: Wait | null;
}

/** A person wants the next attempt now. */
export type WaitSkipped = Record<string, never>;

/** What differs in one folder from the content that the person last accepted. */
export interface WaitingChange {
  folder: string;
  /** Relative to the folder. */
  files: string[];
  diff: string;
  fingerprint: string;
  /** Whether the person has declined it, so that no ask shows it. */
  declined: boolean;
}

export interface WaitingChanges {
  changes: WaitingChange[];
}

export interface Worktree {
  /** Its root. The last part begins with the id of the session for which it was made. */
  path: string;
  /** The folder that it stands for, as far as authority goes. */
  origin: string;
  /** The root of the checkout, perhaps another worktree, that it came from and merges into. */
  source: string;
  /** Named for the task. If that is not known at first, the first turn renames it. */
  branch: string;
  /** The commit at which it began. What was uncommitted in `source` stayed there. */
  base: string;
  /** The session's next turn opens it again: as it was if `merged`, anew if `discarded`. */
  state: WorktreeState;
  /** If it was `discarded` with unmerged work, the git ref from which that work can be had. */
  kept: string;
  /**
   * For a child on another machine than its parent: the parent's checkout, as `PATH` on the host
   * or `MACHINE:PATH`, which takes the place of `source`.
   */
  mergesInto: string;
}

/** The session got a worktree, or its worktree was merged, discarded or opened again. */
export interface WorktreeChanged {
  worktree: Worktree;
  /** Where the session works from now on. */
  cwd: string;
}

/** The files that a session's worktree has changed, committed or not, and has not merged. */
export interface WorktreeChanges {
  sessionId: string;
}

/** The diff of one file of `worktree.changes`, or of them all. */
export interface WorktreeDiff {
  sessionId: string;
  path?: string | null;
}

/**
 * Remove a worktree and its branch. The session's next turn, if any, gets a fresh one.
 *
 * Refused as `busy` while a session or a background job is at work in it.
 */
export interface WorktreeDiscard {
  sessionId: string;
  /**
   * Without this, unmerged work makes it refuse as `conflict`. With it, `worktree.kept` in the
   * result names a ref to that work.
   */
  force?: boolean;
}

export interface WorktreeFile {
  /** From the worktree's root. A byte that is not UTF-8 is shown as `\xNN`. */
  path: string;
  change: "added" | "deleted" | "modified";
  /** Lines; null for a binary file. */
  added: number | null;
  removed: number | null;
}

/**
 * Every worktree that Covey has made and not removed.
 *
 * To review or merge one that has no session, create a session with its `path` as `cwd`.
 */
export type WorktreeList = Record<string, never>;

export interface WorktreeListing {
  worktrees: ListedWorktree[];
}

/**
 * Commit what is uncommitted in a worktree, and merge it into the checkout it came from.
 *
 * Refused as `busy` while a session is at work in it. The worktree stays.
 */
export interface WorktreeMerge {
  sessionId: string;
  /** For the commit of what is uncommitted. By default, the session's title. */
  message?: string | null;
  /** From `worktree.changes`: refuse, as `conflict`, if the files or the target differ. */
  revision?: string | null;
  /** Make all the work one commit with `message`. The worktree's branch then goes on from it. */
  squash?: boolean;
}

export interface WorktreeMergeResult {
  /**
   * `overlap`: uncommitted changes are in the way. `refused`: `message` says why, such as a
   * hook's rejection. Only `merged` changes the checkout.
   */
  outcome: "conflict" | "merged" | "nothing" | "overlap" | "refused";
  /** Those that were changed, that conflict, or that are in the way. */
  files: string[];
  /** For a person: what happened, and what to do next. */
  message: string;
  /** `merged`: the checkout's new HEAD. */
  commit: string | null;
}

export interface WorktreePatch {
  /** In git's unified format; empty if nothing has changed. */
  diff: string;
  /** Whether it was cut at 100,000 characters. */
  truncated: boolean;
}

/** `worktree.discard`, by a `path` of `worktree.list`: for one whose sessions are deleted. */
export interface WorktreeRemove {
  path: string;
  /** Remove it even if it has unmerged work. */
  force?: boolean;
}

export interface WorktreeRemoved {
  /** The git ref from which its unmerged work can be had, if it had any. */
  kept: string;
}

export interface WorktreeReview {
  worktree: Worktree;
  files: WorktreeFile[];
  /** Names these changes together with the branch that they would be merged into. */
  revision: string;
  /** That branch: the checkout's current one. Empty if its HEAD is detached. */
  target: string;
  /** Work that no merge takes: ignored files, and what is in submodules alone. At most 100. */
  leftOut: string[];
  /** Whether its folder was removed, so that only its commits are listed. */
  vanished: boolean;
}

export interface WrittenCall {
  name: string;
  arguments: string;
}

export interface Methods {
  "host.describe": { payload: HostDescribe; value: HostDescription };
  "host.shareKeys": { payload: HostShareKeys; value: SharedKeys };
  "host.backup": { payload: HostBackup; value: Backup };
  "token.list": { payload: TokenList; value: TokenInfos };
  "token.revoke": { payload: TokenRevoke; value: Done };
  "session.create": { payload: SessionCreate; value: Summary };
  "session.get": { payload: SessionGet; value: Summary };
  "session.list": { payload: SessionList; value: SessionPage };
  "session.search": { payload: SessionSearch; value: Hits };
  "session.update": { payload: SessionUpdate; value: Summary };
  "session.delete": { payload: SessionDelete; value: Done };
  "session.trash": { payload: SessionTrash; value: Done };
  "session.prompt": { payload: SessionPrompt; value: Queued };
  "session.reply": { payload: SessionReply; value: ReplyState };
  "session.cancel": { payload: SessionCancel; value: Summary };
  "session.resume": { payload: SessionResume; value: Summary };
  "session.history": { payload: SessionHistory; value: History };
  "session.inspect": { payload: SessionInspect; value: ModelRequest };
  "session.log": { payload: SessionLog; value: Log };
  "session.import": { payload: SessionImport; value: Imported };
  "session.commands": { payload: SessionCommands; value: Commands };
  "folder.commands": { payload: FolderCommands; value: Commands };
  "session.command": { payload: SessionCommand; value: CommandOutput };
  "inbox.edit": { payload: InboxEdit; value: Done };
  "inbox.remove": { payload: InboxRemove; value: Done };
  "inbox.steer": { payload: InboxSteer; value: Done };
  "inbox.hold": { payload: InboxHold; value: Done };
  "inbox.drop": { payload: InboxDrop; value: Done };
  "request.undo": { payload: RequestUndo; value: Done };
  "session.retryNow": { payload: SessionRetryNow; value: Summary };
  "task.run": { payload: TaskRun; value: Task };
  "task.list": { payload: TaskList; value: Tasks };
  "task.output": { payload: TaskOutput; value: TaskText };
  "task.stop": { payload: TaskStop; value: Task };
  "network.servers": { payload: NetworkServers; value: FolderServers };
  "file.list": { payload: FileList; value: FolderEntries };
  "file.read": { payload: FileRead; value: FileContent };
  "file.find": { payload: FileFind; value: Paths };
  "terminal.open": { payload: TerminalOpen; value: TerminalInfo };
  "terminal.list": { payload: TerminalList; value: TerminalInfos };
  "terminal.read": { payload: TerminalRead; value: TerminalOutput };
  "terminal.write": { payload: TerminalWrite; value: Done };
  "terminal.resize": { payload: TerminalResize; value: Done };
  "terminal.close": { payload: TerminalClose; value: Done };
  "preview.list": { payload: PreviewList; value: PreviewPorts };
  "preview.open": { payload: PreviewOpen; value: PreviewLink };
  "session.branch": { payload: SessionBranch; value: Moved };
  "session.edit": { payload: SessionEdit; value: Moved };
  "session.retry": { payload: SessionRetry; value: Moved };
  "session.fork": { payload: SessionFork; value: Summary };
  "session.label": { payload: SessionLabel; value: Done };
  "session.tree": { payload: SessionTree; value: Tree };
  "session.siblings": { payload: SessionSiblings; value: BranchPoints };
  "session.compact": { payload: SessionCompact; value: Summary };
  "changes.list": { payload: ChangesList; value: Changes };
  "changes.diff": { payload: ChangesDiff; value: FileDiff };
  "changes.previewRestore": { payload: ChangesPreviewRestore; value: Restored };
  "changes.restoreRest": { payload: ChangesRestoreRest; value: Restored };
  "changes.undoRestore": { payload: ChangesUndoRestore; value: Restored };
  "review.list": { payload: ReviewList; value: ReviewListing };
  "review.diff": { payload: ReviewDiff; value: ReviewedFile };
  "review.revert": { payload: ReviewRevert; value: Reverted };
  "review.undoRevert": { payload: ReviewUndoRevert; value: Reverted };
  "team.get": { payload: TeamGet; value: Team };
  "team.tools": { payload: TeamListTools; value: ToolList };
  "goal.set": { payload: GoalSet; value: Summary };
  "goal.drop": { payload: GoalDrop; value: Summary };
  "schedule.create": { payload: ScheduleCreate; value: Schedule };
  "schedule.list": { payload: ScheduleList; value: Schedules };
  "schedule.update": { payload: ScheduleUpdate; value: Schedule };
  "schedule.run": { payload: ScheduleRun; value: ScheduledRun };
  "schedule.remove": { payload: ScheduleRemove; value: Done };
  "schedule.preview": { payload: SchedulePreview; value: NextTimes };
  "usage.get": { payload: UsageGet; value: UsageReport };
  "usage.setBudget": { payload: UsageSetBudget; value: Done };
  "worktree.changes": { payload: WorktreeChanges; value: WorktreeReview };
  "worktree.diff": { payload: WorktreeDiff; value: WorktreePatch };
  "worktree.merge": { payload: WorktreeMerge; value: WorktreeMergeResult };
  "worktree.discard": { payload: WorktreeDiscard; value: Summary };
  "worktree.list": { payload: WorktreeList; value: WorktreeListing };
  "worktree.remove": { payload: WorktreeRemove; value: WorktreeRemoved };
  "git.status": { payload: GitGetStatus; value: GitStatus };
  "git.draft": { payload: GitDraft; value: DraftedText };
  "git.commit": { payload: GitCommit; value: GitCommitted };
  "git.update": { payload: GitUpdate; value: GitUpdated };
  "git.abort": { payload: GitAbort; value: Done };
  "git.resolve": { payload: GitResolve; value: Done };
  "git.push": { payload: GitPush; value: PushTarget };
  "pull.get": { payload: PullGet; value: PullStatus };
  "pull.open": { payload: PullOpen; value: PullOpened };
  "pull.send": { payload: PullSend; value: PullSent };
  "pull.follow": { payload: PullFollow; value: Done };
  "forge.issues": { payload: ForgeListIssues; value: ForgeIssues };
  "forge.start": { payload: ForgeStart; value: Summary };
  "forge.list": { payload: ForgeList; value: KnownForges };
  "forge.add": { payload: ForgeAdd; value: KnownForge };
  "forge.remove": { payload: ForgeRemove; value: Done };
  "script.list": { payload: ScriptList; value: Scripts };
  "script.review": { payload: ScriptReview; value: Review };
  "script.run": { payload: ScriptRun; value: Task };
  "script.wait": { payload: ScriptWait; value: Done };
  "agent.list": { payload: AgentList; value: Agents };
  "agent.models": { payload: AgentModelList; value: AgentModels };
  "mcp.list": { payload: McpList; value: McpServers };
  "mcp.reload": { payload: McpReload; value: Reloaded };
  "mcp.switch": { payload: McpSwitch; value: Reloaded };
  "mcp.add": { payload: McpAdd; value: McpFile };
  "mcp.edit": { payload: McpEdit; value: McpFile };
  "mcp.remove": { payload: McpRemove; value: McpFile };
  "mcp.login": { payload: McpLogin; value: McpLoginPage };
  "mcp.finishLogin": { payload: McpFinishLogin; value: Mount };
  "mcp.logout": { payload: McpLogout; value: Done };
  "extension.list": { payload: ExtensionList; value: SessionExtensions };
  "extension.check": { payload: ExtensionCheck; value: ExtensionHealth };
  "extension.reload": { payload: ExtensionReload; value: SessionExtensions };
  "import.list": { payload: ImportList; value: FoundHistories };
  "import.run": { payload: ImportRun; value: ImportReport };
  "notification.occasions": { payload: NotificationOccasions; value: Occasions };
  "notification.list": { payload: NotificationList; value: NotificationSettings };
  "notification.add": { payload: NotificationAdd; value: NotificationSettings };
  "notification.test": { payload: NotificationTest; value: Channel };
  "notification.remove": { payload: NotificationRemove; value: NotificationSettings };
  "notification.update": { payload: NotificationUpdate; value: NotificationSettings };
  "provider.list": { payload: ProviderList; value: Providers };
  "model.list": { payload: ModelList; value: Models };
  "provider.connect": { payload: ProviderConnect; value: Models };
  "provider.remove": { payload: ProviderRemove; value: Done };
  "price.get": { payload: PriceGet; value: Prices };
  "price.update": { payload: PriceUpdate; value: Prices };
  "demo.start": { payload: DemoStart; value: Demo };
  "settings.get": { payload: SettingsGet; value: Defaults };
  "settings.update": { payload: SettingsUpdate; value: Defaults };
  "rule.list": { payload: RuleList; value: Rules };
  "rule.add": { payload: RuleAdd; value: Rules };
  "rule.remove": { payload: RuleRemove; value: Rules };
  "setup.get": { payload: SetupGet; value: SetupReport };
  "role.list": { payload: RoleList; value: Roles };
  "acceptance.list": { payload: AcceptanceList; value: WaitingChanges };
  "acceptance.accept": { payload: AcceptanceAccept; value: WaitingChanges };
  "folder.get": { payload: FolderGet; value: Folder };
  "folder.trust": { payload: FolderTrust; value: Folder };
  "folder.find": { payload: FolderFind; value: Paths };
  "folder.languageServers": { payload: FolderLanguageServers; value: LanguageServerInfos };
  "machine.list": { payload: MachineList; value: MachineInfos };
  "machine.test": { payload: MachineTest; value: MachineReport };
  "machine.add": { payload: MachineAdd; value: MachineReport };
  "machine.findWorker": { payload: MachineFindWorker; value: InstalledWorker };
  "machine.addPool": { payload: MachineAddPool; value: MachineReport };
  "machine.remove": { payload: MachineRemove; value: Done };
}

export interface EventData {
  "agent/started": AgentStarted;
  "ask/requested": AskRequested;
  "ask/resolved": AskResolved;
  "assistant/message": AssistantMessage;
  "attempt/wasted": AttemptWasted;
  "checkpoint/begun": CheckpointBegun;
  "context/note": ContextNote;
  "context/setup": ContextSetup;
  "context/summary": ContextSummary;
  "context/trimmed": ContextTrimmed;
  "draft/charged": DraftCharged;
  "entry/labelled": EntryLabelled;
  "errand/joined": ErrandJoined;
  "extension/notice": ExtensionNotice;
  "extension/state": ExtensionState;
  "files/restored": FilesRestored;
  "goal/changed": GoalChanged;
  "goal/checked": GoalChecked;
  "head/moved": HeadMoved;
  "input/edited": InputEdited;
  "input/queued": InputQueued;
  "input/removed": InputRemoved;
  "mount/changed": MountChanged;
  "mount/removed": MountRemoved;
  "reply/awaited": ReplyAwaited;
  "reply/owed": ReplyOwed;
  "reply/sent": ReplySent;
  "search/charged": SearchCharged;
  "session/changed": SessionChanged;
  "session/created": SessionCreated;
  "session/folder": FolderChanged;
  "session/resumed": SessionResumed;
  "session/scheduled": SessionScheduled;
  "session/startup": StartupChanged;
  "session/status": StatusChanged;
  "session/stopped": SessionStopped;
  "step/retry": StepRetry;
  "step/warning": StepWarning;
  "summary/rejected": SummaryRejected;
  "task/changed": TaskChanged;
  "todo/list": TodoList;
  "tool/result": ToolResult;
  "tool/start": ToolStart;
  "turn/end": TurnEnd;
  "turn/start": TurnStart;
  "user/message": UserMessage;
  "wait/changed": WaitChanged;
  "wait/skipped": WaitSkipped;
  "worktree/changed": WorktreeChanged;
}

export interface FramePayloads {
  "approval/requested": ApprovalRequested;
  "approval/resolved": ApprovalResolved;
  "host/storage": HostStorage;
  "question/requested": QuestionRequested;
  "question/resolved": QuestionResolved;
  "session/added": SessionAdded;
  "session/delta": SessionDelta;
  "session/event": SessionEvent;
  "session/removed": SessionRemoved;
  "session/status": SessionStatus;
  "session/updated": SessionUpdated;
}

export type Method = keyof Methods;

/** An event of a known type. A newer host may send others, so give each `switch` a default. */
export type AnyEvent = {
  [Type in keyof EventData]: Omit<Event, "type" | "data"> & { type: Type; data: EventData[Type] };
}[keyof EventData];

/** A frame of a known method. A newer host may send others. */
export type AnyFrame = {
  [Name in keyof FramePayloads]: { rpcId: string; method: Name; payload: FramePayloads[Name] };
}[keyof FramePayloads];
