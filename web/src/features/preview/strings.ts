import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    address: "Port and path",
    badAddress: "Enter a port, such as 3000, or localhost:3000/about.",
    servers: "Servers of this folder",
    reload: "Load the page",
    newTab: "Open in a new tab",
    page: "The previewed page",
    none: "No server runs in this folder",
    howToStart: "Ask the agent to start one, or start it in the terminal. It then shows here.",
    noAddress: "Previews have no address yet",
    needsName:
      "Behind HTTPS, previews need names of their own. Start covey web with --preview-url, such as https://*.preview.example.com.",
  },
  {
    address: "端口和路径",
    badAddress: "请输入端口，例如 3000 或 localhost:3000/about。",
    servers: "此文件夹的服务器",
    reload: "加载页面",
    newTab: "在新标签页中打开",
    page: "预览的页面",
    none: "此文件夹中没有运行的服务器",
    howToStart: "让智能体启动一个，或在终端中启动，随后会显示在这里。",
    noAddress: "预览还没有地址",
    needsName:
      "通过 HTTPS 访问时，预览需要独立的域名。请用 --preview-url 启动 covey web，例如 https://*.preview.example.com。",
  },
);
