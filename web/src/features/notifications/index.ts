export { notificationsSection } from "./NotificationsSection";
export { useBrowserNotifications } from "./useBrowserNotifications";
