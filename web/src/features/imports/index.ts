export { importSection } from "./ImportSection";
