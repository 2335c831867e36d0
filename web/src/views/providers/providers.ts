import type { ProviderInfo } from "../../api/types";
import { call } from "../../state";

const BRANDS: Record<string, string> = {
  anthropic: "Anthropic",
  openai: "OpenAI",
  deepseek: "DeepSeek",
  openrouter: "OpenRouter",
  gemini: "Gemini",
  ollama: "Ollama",
  llamacpp: "llama.cpp",
};

export function labelOf({ name, builtIn }: ProviderInfo): string {
  return (builtIn && BRANDS[name]) || name;
}

/** Reads the host's settings, and contacts no provider. */
export async function listProviders(): Promise<ProviderInfo[]> {
  return (await call("provider.list", {})).providers;
}

/** Asks each provider that is set up. */
export function listModels() {
  return call("model.list", {});
}
