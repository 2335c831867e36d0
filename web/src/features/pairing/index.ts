export { phoneSection } from "./PhoneSection";
