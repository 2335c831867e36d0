import { lazy } from "react";

export { forgetAttachments } from "./attachments";
export { Composer } from "./Composer";
export { addToComposer, focusComposer } from "./drafts";
export { ModelPicker } from "./ModelPicker";
export { type Choices, Pickers } from "./Pickers";
export { PromptBox } from "./PromptBox";
export { EMPTY_PROMPT, type Prompt, payloadOf } from "./prompt";
export { useStrings as useChoiceStrings } from "./strings";

export const OutsideAgentFooter = lazy(() => import("./OutsideAgentFooter"));
