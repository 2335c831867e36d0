/** The words for a wait for a provider or a machine, wherever it is shown. */
import type { Wait } from "../api/types";
import { defineStrings } from "../i18n";

const DAY_MS = 86_400_000;

export const useWaitStrings = defineStrings(
  {
    reasons: {
      outage: (model: string) => `${model} is unavailable`,
      "rate-limit": (model: string) => `${model} is rate-limited`,
      "usage-limit": (model: string) => `${model} is at its usage limit`,
      "bad-reply": (model: string) => `A reply from ${model} failed`,
      queue: (model: string) => `In line for ${model}`,
      machine: (name: string) => `Waiting for the machine ${name}`,
    },
    nextAt: (time: string) => `Retrying at ${time}`,
    nextIn: (duration: string) => `Retrying in ${duration}`,
    trying: "Retrying",
    inLine: "Other sessions share this provider's limit. This one goes on when its turn comes.",
    until: (time: string) => `Covey keeps trying until ${time} at the latest.`,
    otherModel: "You can also choose another model below.",
    goesOn: "Any command that was running there goes on, until the machine's lease has passed.",
    stopsLater: "It stops when the link returns, or when the machine's lease has passed.",
    stopTurn: "Stop the turn",
    machines: "Show the machines",
    retryNow: "Retry now",
    stopWaiting: "Stop waiting",
  },
  {
    reasons: {
      outage: (model) => `${model} 暂时不可用`,
      "rate-limit": (model) => `${model} 正在限流`,
      "usage-limit": (model) => `${model} 已达用量上限`,
      "bad-reply": (model) => `${model} 的回复失败了`,
      queue: (model) => `正在排队等待 ${model}`,
      machine: (name) => `正在等待机器 ${name}`,
    },
    nextAt: (time) => `将于 ${time} 重试`,
    nextIn: (duration) => `${duration} 后重试`,
    trying: "正在重试",
    inLine: "其他会话也在使用这个服务商的限额，轮到本会话时会继续。",
    until: (time) => `Covey 最晚会尝试到 ${time}。`,
    otherModel: "也可以在下方换一个模型。",
    goesOn: "已在那台机器上运行的命令会继续，直到该机器的租期结束。",
    stopsLater: "连接恢复或该机器的租期结束后，它就会停止。",
    stopTurn: "停止本轮",
    machines: "查看机器",
    retryNow: "立即重试",
    stopWaiting: "停止等待",
  },
);

/** One line that needs no clock to stay true, for lists. */
export function useWaitLine(wait: Wait | null | undefined): string | null {
  const t = useWaitStrings();
  if (!wait) return null;
  const headline = t.reasons[wait.reason](wait.model);
  return wait.retryAt ? `${headline} · ${t.nextAt(formatClock(wait.retryAt))}` : headline;
}

/** The time of day, with the day unless that is plain. */
export function formatClock(time: number): string {
  const day = Math.abs(time - Date.now()) > DAY_MS / 2 ? ({ weekday: "short" } as const) : {};
  const language = document.documentElement.lang || undefined;
  return new Date(time).toLocaleString(language, { ...day, hour: "numeric", minute: "2-digit" });
}
