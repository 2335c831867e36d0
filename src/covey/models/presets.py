"""The providers that Covey knows by name. Each address is the one in its vendor's documents."""

import re

from msgspec import Struct

from covey.protocol.base import ModelProtocol
from covey.settings.config import Dialect


class ImageLimit(Struct, frozen=True):
    """What the images of one request may come to."""

    count: int = 100
    size: int = 16_000_000
    """In bytes of base64. That leaves room for text within the 20 MB that most providers take."""


class Preset(Struct, frozen=True):
    title: str
    protocol: ModelProtocol
    base_url: str
    """`${NAME}` stands for an environment variable, where the address depends on the account."""
    key_variables: tuple[str, ...] = ()
    """Empty for a server that the person runs, which needs no key."""
    dialect: Dialect = "standard"
    url_variable: str | None = None
    """The variable with which the vendor's own SDK is pointed at another address."""
    header_variables: dict[str, str] = {}
    """Headers that are sent if the variable of that name is set."""
    bearer: bool = False
    """Whether it takes its key as a bearer token although it speaks Anthropic's protocol."""
    models_path: str | None = None
    """Where on its host the list of models is, if not in the protocol's usual place."""
    seller: str | None = None
    """Its id in the published list of prices, where that list does not know its address."""
    images: ImageLimit = ImageLimit()

    @property
    def address_variables(self) -> list[str]:
        """The environment variables that decide where its key is sent."""
        return [*filter(None, [self.url_variable]), *re.findall(r"\$\{(\w+)\}", self.base_url)]


PRESETS = {
    "anthropic": Preset(
        "Anthropic",
        "anthropic",
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY",),
        dialect="anthropic",
        url_variable="ANTHROPIC_BASE_URL",
        header_variables={"anthropic-workspace-id": "ANTHROPIC_WORKSPACE_ID"},
    ),
    "openai": Preset(
        "OpenAI",
        "openai-responses",
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        dialect="openai",
        url_variable="OPENAI_BASE_URL",
    ),
    "deepseek": Preset(
        "DeepSeek",
        "openai-chat",
        "https://api.deepseek.com",
        ("DEEPSEEK_API_KEY",),
        dialect="deepseek",
    ),
    "openrouter": Preset(
        "OpenRouter",
        "openai-chat",
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",),
        dialect="openrouter",
        images=ImageLimit(20),  # it may route to Bedrock
    ),
    "gemini": Preset(
        "Gemini",
        "openai-chat",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        dialect="gemini",
    ),
    "azure": Preset(
        "Azure OpenAI",
        "openai-responses",
        "${AZURE_OPENAI_ENDPOINT}/openai/v1",
        ("AZURE_OPENAI_API_KEY",),
        dialect="openai",
        images=ImageLimit(50),
    ),
    "bedrock": Preset(
        "Amazon Bedrock (Claude)",
        "anthropic",
        "https://bedrock-mantle.${AWS_REGION}.api.aws/anthropic",
        ("AWS_BEARER_TOKEN_BEDROCK",),
        bearer=True,
        models_path="/v1/models",
        seller="aws",
        images=ImageLimit(20),
    ),
    "bedrock-chat": Preset(
        "Amazon Bedrock (other models)",
        "openai-chat",
        "https://bedrock-mantle.${AWS_REGION}.api.aws/v1",
        ("AWS_BEARER_TOKEN_BEDROCK",),
        seller="aws",
        images=ImageLimit(20),
    ),
    "xai": Preset("xAI", "openai-chat", "https://api.x.ai/v1", ("XAI_API_KEY",)),
    "groq": Preset(
        "Groq",
        "openai-chat",
        "https://api.groq.com/openai/v1",
        ("GROQ_API_KEY",),
        images=ImageLimit(5, 3_400_000),
    ),
    "mistral": Preset(
        "Mistral",
        "openai-chat",
        "https://api.mistral.ai/v1",
        ("MISTRAL_API_KEY",),
        images=ImageLimit(8),
    ),
    "cerebras": Preset(
        "Cerebras", "openai-chat", "https://api.cerebras.ai/v1", ("CEREBRAS_API_KEY",)
    ),
    "together": Preset(
        "Together AI",
        "openai-chat",
        "https://api.together.ai/v1",
        ("TOGETHER_API_KEY",),
        seller="together",
    ),
    "fireworks": Preset(
        "Fireworks AI",
        "openai-chat",
        "https://api.fireworks.ai/inference/v1",
        ("FIREWORKS_API_KEY",),
    ),
    "moonshot": Preset(
        "Moonshot (Kimi)", "openai-chat", "https://api.moonshot.ai/v1", ("MOONSHOT_API_KEY",)
    ),
    "zai": Preset("Z.ai", "openai-chat", "https://api.z.ai/api/paas/v4", ("ZAI_API_KEY",)),
    "minimax": Preset(
        "MiniMax",
        "anthropic",
        "https://api.minimax.io/anthropic",
        ("MINIMAX_API_KEY",),
        bearer=True,
    ),
    "qwen": Preset(
        "Qwen (Alibaba Model Studio)",
        "openai-chat",
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        ("DASHSCOPE_API_KEY",),
    ),
    "ollama": Preset("Ollama", "openai-chat", "http://127.0.0.1:11434/v1", dialect="ollama"),
    "llamacpp": Preset("llama.cpp", "openai-chat", "http://127.0.0.1:8080/v1", dialect="llamacpp"),
    "lmstudio": Preset("LM Studio", "openai-chat", "http://127.0.0.1:1234/v1"),
    "vllm": Preset("vLLM", "openai-chat", "http://127.0.0.1:8000/v1"),
}

KEY_VARIABLES = frozenset(name for preset in PRESETS.values() for name in preset.key_variables)
