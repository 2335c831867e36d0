import { ApiError } from "./errors";
import { RpcLog } from "./log";
import type {
  Acceptance,
  AnswersInit,
  DecisionInit,
  Method,
  Methods,
  ServerResponse,
} from "./types";

const RETRY_DELAYS_MS = [200, 800, 2_000];
/** What a reverse proxy answers when it cannot reach the host. */
const GATEWAY_STATUSES = [502, 503, 504];

export type Call = <M extends Method>(
  method: M,
  payload: Methods[M]["payload"],
) => Promise<Methods[M]["value"]>;

/** Requests to the host. A lost one is sent again under its `rpcId`, so it takes effect once. */
export class Client {
  readonly log = new RpcLog();
  private attempts = new AbortController();

  /** `root` is the absolute URL of `api/`. */
  constructor(
    private readonly root: string,
    private readonly onUnauthorized: () => void = () => {},
  ) {}

  /** Rejects with an `ApiError`. */
  readonly call: Call = (method, payload) => this.callAs(randomId(), method, payload);

  /**
   * For a removal that the host can take back. Resolves to the function that asks it to, which
   * also carries the removal's `answer`.
   */
  readonly callUndoably = async <M extends Method>(method: M, payload: Methods[M]["payload"]) => {
    const rpcId = randomId();
    const answer = await this.callAs(rpcId, method, payload);
    return Object.assign(() => this.call("request.undo", { rpcId }), { answer });
  };

  /** For what is too private or too large for the log, such as a terminal's keys or a file. */
  async callUnlogged<M extends Method>(
    method: M,
    payload: Methods[M]["payload"],
    signal?: AbortSignal,
  ) {
    const request = { type: "client-request", rpcId: randomId(), method, payload };
    return unwrap<M>(await this.post<ServerResponse>(method, request, signal));
  }

  private async callAs<M extends Method>(rpcId: string, method: M, payload: Methods[M]["payload"]) {
    this.log.add("client-request", rpcId, method, payload);
    const request = { type: "client-request", rpcId, method, payload };
    const response = await this.post<ServerResponse>(method, request);
    this.log.add("server-response", rpcId, method, response.result);
    return unwrap<M>(response);
  }

  /** Answers an ask. Resolves to false if it was no longer pending. */
  readonly respond = async (askId: string, value: DecisionInit | AnswersInit) => {
    this.log.add("client-response", askId, "respond", value);
    const response = { type: "client-response", rpcId: askId, result: { ok: true, value } };
    const { accepted, reason, message } = await this.post<Acceptance>("respond", response);
    if (reason && reason !== "not-pending") throw new ApiError(reason, message ?? reason);
    return accepted;
  };

  /** Sends the unanswered requests again. After a change of network they would hang for minutes. */
  resend(): void {
    this.attempts.abort();
    this.attempts = new AbortController();
  }

  private async post<Answer>(path: string, message: object, signal?: AbortSignal): Promise<Answer> {
    const body = JSON.stringify(message);
    let answer = await this.attempt(path, body, signal);
    for (const delay of RETRY_DELAYS_MS) {
      if (answer) break;
      await new Promise((resolve) => setTimeout(resolve, delay));
      answer = await this.attempt(path, body, signal);
    }
    if (!answer) throw new ApiError("unreachable", "Covey cannot be reached.");
    if (answer.status === 200) return JSON.parse(answer.text);
    if (answer.status === 401) this.onUnauthorized();
    throw refusal(answer.status, answer.text);
  }

  /** Null if the request or its answer was lost. */
  private async attempt(path: string, body: string, callers?: AbortSignal) {
    const signal = callers
      ? AbortSignal.any([callers, this.attempts.signal])
      : this.attempts.signal;
    try {
      const response = await postJson(this.root + path, body, signal);
      const text = await response.text();
      return GATEWAY_STATUSES.includes(response.status) ? null : { status: response.status, text };
    } catch {
      return null;
    }
  }
}

function unwrap<M extends Method>({ result }: ServerResponse): Methods[M]["value"] {
  if (result.error) {
    throw new ApiError(result.error.code, result.error.message, result.error.details);
  }
  return result.value as Methods[M]["value"];
}

export function postJson(url: string, body: string, signal?: AbortSignal): Promise<Response> {
  const headers = { "Content-Type": "application/json" };
  return fetch(url, { method: "POST", headers, body, signal });
}

/** `crypto.randomUUID` is missing on plain HTTP. */
export function randomId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function refusal(status: number, text: string): ApiError {
  const codes = { 401: "unauthorized", 403: "forbidden", 413: "limit" } as const;
  const code = status in codes ? codes[status as keyof typeof codes] : "internal";
  return new ApiError(code, explanation(text) ?? `The host answered with HTTP status ${status}.`);
}

function explanation(text: string): string | undefined {
  try {
    const body = JSON.parse(text);
    return (body.result?.error ?? body.error ?? body).message;
  } catch {
    return undefined;
  }
}
