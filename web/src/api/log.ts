const CAPACITY = 500;
const LONGEST_STRING = 2_000;
const SECRET_FIELDS = ["apiKey", "appriseUrl", "mcpServers"];
/** Fields that hold secrets only in one family of methods. */
const FAMILY_SECRETS: Record<string, string[]> = {
  forge: ["token"],
  // A server's entry may have a key anywhere: in `env`, `headers`, `args` or `url`.
  mcp: ["config", "target", "url", "address"],
  demo: ["link"],
};

export interface LoggedMessage {
  id: number;
  time: number;
  kind: "client-request" | "server-response" | "server-request" | "client-response";
  rpcId: string;
  method: string;
  /** Secrets are masked, and long strings are cut. */
  body: unknown;
}

/** The latest RPC messages, for the developer panel. It has the shape that `useStore` takes. */
export class RpcLog {
  private messages: readonly LoggedMessage[] = [];
  private nextId = 1;
  private readonly listeners = new Set<() => void>();

  readonly get = () => this.messages;

  readonly subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  add(kind: LoggedMessage["kind"], rpcId: string, method: string, body: unknown): void {
    const [family = ""] = method.split(".");
    const shown = redact(body, [...SECRET_FIELDS, ...(FAMILY_SECRETS[family] ?? [])]);
    const message = { id: this.nextId++, time: Date.now(), kind, rpcId, method, body: shown };
    this.messages = [...this.messages.slice(1 - CAPACITY), message];
    for (const listener of this.listeners) listener();
  }
}

function redact(value: unknown, secrets: string[]): unknown {
  if (typeof value === "string" && value.length > LONGEST_STRING) {
    return `${value.slice(0, LONGEST_STRING)}…`;
  }
  if (Array.isArray(value)) {
    return value.map((item) => redact(item, secrets));
  }
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [
      key,
      inner && secrets.includes(key) ? "••••" : redact(inner, secrets),
    ]),
  );
}
