import { Saved } from "../../state/saved";

/** Whether the person has asked for notifications in this browser. */
export const wanted = new Saved("notifications", false);

type Support = NotificationPermission | "insecure" | "unsupported";

export function support(): Support {
  if (!isSecureContext) return "insecure";
  // Without a shared worker, a hidden tab gives up its stream and would hear of nothing.
  const isCapable = "Notification" in globalThis && "SharedWorker" in globalThis;
  return isCapable && navigator.locks ? Notification.permission : "unsupported";
}

/** Throws on phones, whose browsers keep notifications for service workers. */
export function show(title: string, options: NotificationOptions, onClick?: () => void): void {
  const notification = new Notification(title, options);
  notification.onclick = () => {
    window.focus();
    onClick?.();
    notification.close();
  };
}
