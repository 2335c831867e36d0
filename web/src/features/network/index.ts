export { correctLinks } from "./links";
export { ServersChip } from "./ServersChip";
export { useServers } from "./servers";
