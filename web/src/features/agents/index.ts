export { AgentList } from "./AgentList";
export { AgentStatus } from "./AgentStatus";
export { agentsSection } from "./AgentsSection";
export { chosenAgent } from "./chosenAgent";
export { NATIVE_AGENT, titleOf } from "./names";
export { useLoginText } from "./useLoginText";
