import { lazyPart } from "../../components/lazyPart";

export { forgetAttachments } from "./attachments";
export { Composer } from "./Composer";
export { runCommand } from "./commands";
export { addToComposer, focusComposer, lastSent } from "./drafts";
export { PromptEditor } from "./PromptEditor";
export { PromptForm } from "./PromptForm";
export { EMPTY_PROMPT, type Prompt, payloadOf } from "./prompt";

export const OutsideAgentFooter = lazyPart(() => import("./OutsideAgentFooter"));
