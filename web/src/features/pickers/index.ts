export { FolderPicker } from "./FolderPicker";
export { isInPool, MachinePicker, useMachines } from "./MachinePicker";
export { ModelPicker } from "./ModelPicker";
export { type Choices, Pickers } from "./Pickers";
export { RolePicker, useRoles } from "./RolePicker";
export { useStrings as useChoiceStrings } from "./strings";
export { withDefaults } from "./withDefaults";
