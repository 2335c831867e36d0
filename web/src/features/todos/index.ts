export { Todos } from "./Todos";
