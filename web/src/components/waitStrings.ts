/** The words for a wait for a provider, wherever it is shown. */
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
    },
    nextAt: (time: string) => `Retrying at ${time}`,
    nextIn: (duration: string) => `Retrying in ${duration}`,
    trying: "Retrying",
    inLine: "Other sessions share this provider's limit. This one goes on when its turn comes.",
    until: (time: string) => `Covey keeps trying until ${time} at the latest.`,
    otherModel: "You can also choose another model below.",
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
    },
    nextAt: (time) => `将于 ${time} 重试`,
    nextIn: (duration) => `${duration} 后重试`,
    trying: "正在重试",
    inLine: "其他会话也在使用这个服务商的限额，轮到本会话时会继续。",
    until: (time) => `Covey 最晚会尝试到 ${time}。`,
    otherModel: "也可以在下方换一个模型。",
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
