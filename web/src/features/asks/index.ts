export { AskCard } from "./AskCard";
export { DescendantAsks } from "./DescendantAsks";
