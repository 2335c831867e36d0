import mark from "../styles/mark.svg";

export function Logo({ size = 24 }: { size?: number }) {
  return <img src={mark} width={size} height={size} alt="" />;
}
