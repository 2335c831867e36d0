import type { ErrorCode, ErrorDetails } from "./types";

/** The host's codes, and two for requests that it never took up. */
type ApiErrorCode = ErrorCode | "unreachable" | "unauthorized";

export class ApiError extends Error {
  constructor(
    readonly code: ApiErrorCode,
    message: string,
    readonly details: ErrorDetails = {},
  ) {
    super(message);
  }
}

export function hasCode(error: unknown, code: ApiErrorCode): error is ApiError {
  return error instanceof ApiError && error.code === code;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
