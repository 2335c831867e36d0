import { defineStrings } from "../../i18n";

export const useStrings = defineStrings(
  {
    servers: (count: number) => `Servers in this folder: ${count}`,
    preview: "Preview",
    moved: (port: number) => `(port ${port} in this folder)`,
  },
  {
    servers: (count) => `此文件夹中的服务器：${count} 个`,
    preview: "预览",
    moved: (port) => `（文件夹内端口 ${port}）`,
  },
);
