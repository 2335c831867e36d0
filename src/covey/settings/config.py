"""The shape of `config.toml`."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from covey.protocol.base import Effort, MachineName, Mode, ModelProtocol
from covey.protocol.methods.machines import Needs

Positive = Annotated[int, Meta(ge=1)]
SandboxPath = Annotated[str, Meta(pattern=r"^[^\x00]+$")]
Host = Annotated[
    str, Meta(pattern=r"^(\[[0-9a-fA-F:.]+\]|[\w*-]{1,63}(\.[\w*-]{1,63})*)(:(\d{1,5}|\*))?$")
]
Dialect = Literal[
    "standard", "anthropic", "openai", "deepseek", "openrouter", "gemini", "ollama", "llamacpp"
]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the file. An unknown key is a mistake, and is reported."""


class Price(Section, frozen=True):
    """US dollars for a million tokens."""

    input: Annotated[float, Meta(ge=0)]
    output: Annotated[float, Meta(ge=0)]
    cache_read: Annotated[float, Meta(ge=0)] | None = None
    cache_write: Annotated[float, Meta(ge=0)] | None = None


class ModelConfig(Section, frozen=True):
    """What differs for one model from the rest of its provider's."""

    context_window: Positive | None = None
    max_output_tokens: Annotated[int, Meta(ge=16)] | None = None
    price: Price | None = None


class ProviderConfig(Section, frozen=True):
    """A provider of one's own, or changes to the built-in one of the same name."""

    protocol: ModelProtocol | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    api_key_command: Annotated[list[str], Meta(min_length=1)] | None = None
    """A program and its arguments. It prints the key, and runs again when that is refused."""
    headers: dict[str, str] = {}
    """Sent with each request. `${NAME}` in a value stands for an environment variable."""
    dialect: Dialect | None = None
    """Whose variant of the protocol the server speaks, where its address does not tell."""
    context_window: Positive | None = None
    max_output_tokens: Annotated[int, Meta(ge=16)] | None = None
    price: Price | None = None
    idle_timeout: Annotated[float, Meta(gt=0, le=86_400)] = 300.0
    """Seconds of silence after which a request counts as lost."""
    require_ending: bool = True
    """False for a gateway that closes a whole reply's stream without saying that it is whole."""
    max_concurrent: Positive | None = None
    """How many requests one Covey process may have under way."""
    fallback_model: Annotated[str, Meta(pattern=r"^[^/]+/.")] | None = None
    """The PROVIDER/MODEL that stands in during an outage or a limit."""
    models: dict[str, ModelConfig] = {}


class RetryConfig(Section, frozen=True):
    attempts: Positive | None = None
    """The most attempts at one request. If unset, only those that may cost tokens are limited."""
    first_delay: Annotated[float, Meta(ge=0)] = 0.75
    """Seconds. It doubles with each attempt, unless the provider says how long to wait."""
    max_wait: Annotated[float, Meta(ge=0)] | None = None
    """Seconds that the retries of one request may wait in all. The web host's default is a day."""
    notify_after: Annotated[float, Meta(ge=0)] = 180.0
    """Seconds after which a person who is away is told of a wait."""


class LimitsConfig(Section, frozen=True):
    max_steps: Positive | None = None
    max_cost: Annotated[float, Meta(gt=0)] | None = None
    """US dollars for all that follows from one prompt of a person, in the whole team."""
    cost_ceiling: Annotated[float, Meta(gt=0)] = 50.0
    """Without a `max_cost`: the US dollars after which a person is asked whether to go on."""
    daily_budget: Annotated[float, Meta(gt=0)] | None = None
    """US dollars a day for all sessions together. Only the home's file can set it."""
    max_depth: Annotated[int, Meta(ge=0)] = 3
    max_live_sessions: Positive = 32
    max_sessions: Positive = 200
    max_hops: Positive = 100
    max_goal_turns: Positive = 50


class AgentConfig(Section, frozen=True):
    """An ACP agent of one's own, or changes to the built-in one of the same name."""

    command: Annotated[list[str], Meta(min_length=1)] | None = None
    env: dict[str, str] = {}
    pass_keys: list[str] = []
    """The variables of providers' keys that the agent gets. Without them it uses its own login."""
    modes: dict[Mode, str] = {}
    """The agent's own mode for each of Covey's."""
    startup_timeout: Annotated[float, Meta(gt=0, le=3600)] = 60.0
    """Seconds that it may take to answer anything but a prompt."""
    idle_timeout: Annotated[float, Meta(ge=0, le=86_400)] = 300.0
    """Seconds after a turn until it is closed. The next turn resumes it."""


class CompactionConfig(Section, frozen=True):
    automatic: bool = True


class CheckpointsConfig(Section, frozen=True):
    enabled: bool = True
    max_files: Positive = 100_000
    max_file_bytes: Positive = 5_000_000


class NotificationsConfig(Section, frozen=True):
    link: str | None = None
    """The address at which the person reaches the web app. Apprise URLs are among the secrets."""


class SandboxConfig(Section, frozen=True):
    network: bool | None = None
    """True is the machine's own network, and false is none. Unset, each folder has its own."""
    hosts: list[Host] = []
    """What a folder's network leads to without asking, besides the default hosts."""
    writable: list[SandboxPath] = []
    """Where commands and the file tools may write, besides the session's folder."""
    readable: list[SandboxPath] = []
    """Hidden paths that they may read."""
    pass_env: list[str] = []
    """Variables that commands get although they look like credentials. `*` matches any text."""


class WorktreeConfig(Section, frozen=True):
    setup: Annotated[str, Meta(pattern=r"^[^\x00]*$")] = ""
    """A shell command that runs in each new worktree before its first turn."""
    setup_timeout: Annotated[float, Meta(gt=0, le=86_400)] = 900.0


class ForgeConfig(Section, frozen=True):
    """Its name is its host, as remotes spell that. Only the home's file counts."""

    kind: Literal["gitea", "github"]
    url: Annotated[str, Meta(pattern=r"^https?://[^\s@?#]+$")]
    poll_seconds: Annotated[float, Meta(ge=0.1)] = 60.0
    """How often a pull request that is followed is looked at."""


class WebSearchConfig(Section, frozen=True):
    provider: bool = True
    """Whether the model's provider runs the searches, if it can."""
    searxng: Annotated[str, Meta(pattern=r"^https?://\S+$")] | None = None
    """The address of a SearXNG instance, for the other models."""


class LanguageServerConfig(Section, frozen=True):
    """A language server of one's own, or changes to the built-in one of the same name."""

    command: Annotated[list[str], Meta(min_length=1)] | None = None
    languages: dict[Annotated[str, Meta(pattern=r"^\.[^./]+$")], str] | None = None
    """The protocol's id of the language, by the suffix of a file's name."""
    options: dict[str, Any] | None = None
    """The protocol's `initializationOptions`."""
    settings: dict[str, Any] = {}
    """What the server is told when it asks for its configuration."""
    enabled: bool = True


class LspConfig(Section, frozen=True):
    enabled: bool = True
    wait: Annotated[float, Meta(gt=0, le=120)] = 5.0
    """Seconds for which an edit's result waits for the errors."""
    idle_timeout: Annotated[float, Meta(gt=0, le=86_400)] = 300.0
    """Seconds without use after which a server is stopped."""
    servers: dict[str, LanguageServerConfig] = {}


class ExtensionsConfig(Section, frozen=True):
    off: list[str] = []
    """The names of extensions that are not to be loaded. Only the home's file counts."""


class MachineConfig(Section, frozen=True):
    """Another machine. Only the home's file counts."""

    command: list[str] = []
    """It leads to the standard input and output of `covey worker` there, or of a pool's driver."""
    lease: Annotated[float, Meta(gt=0, le=7 * 86_400)] = 600.0
    """Seconds for which the worker goes on without its host, before it ends its processes."""
    ray: Annotated[str, Meta(min_length=1)] | None = None
    """The address of a Ray cluster, or `auto`. It makes this a pool, to which the rest apply."""
    cpus: Annotated[float, Meta(gt=0, le=10_000)] = 1
    memory: Annotated[float, Meta(ge=0, le=1_000_000)] = 0
    """In GiB."""
    gpus: Annotated[float, Meta(ge=0, le=1_000)] = 0
    labels: dict[str, str] = {}
    idle: Annotated[float, Meta(ge=0)] = 60.0
    """Seconds for which an idle session keeps its seat, unless another waits for room."""

    def __post_init__(self) -> None:
        if not (self.command or self.ray):
            raise ValueError("A machine needs `command`, or `ray` if it is a pool")
        if self.gpus > 1 and self.gpus % 1:
            raise ValueError("Above 1, `gpus` must be a whole number")

    @property
    def needs(self) -> Needs:
        return Needs(self.cpus, self.memory, self.gpus, self.labels)


class Config(Section, frozen=True):
    model: str | None = None
    effort: Effort = "default"
    mode: Mode = "auto"
    prices_url: str = "https://genai-prices.pydantic.dev/v1/prices"
    """Where `covey prices --update` gets its list. A project's value is never used."""
    providers: dict[str, ProviderConfig] = {}
    agents: dict[str, AgentConfig] = {}
    machines: dict[MachineName, MachineConfig] = {}
    compaction: CompactionConfig = CompactionConfig()
    checkpoints: CheckpointsConfig = CheckpointsConfig()
    notifications: NotificationsConfig = NotificationsConfig()
    extensions: ExtensionsConfig = ExtensionsConfig()
    retry: RetryConfig = RetryConfig()
    limits: LimitsConfig = LimitsConfig()
    sandbox: SandboxConfig = SandboxConfig()
    worktree: WorktreeConfig = WorktreeConfig()
    forges: dict[str, ForgeConfig] = {}
    web_search: WebSearchConfig = WebSearchConfig()
    lsp: LspConfig = LspConfig()

    @property
    def key_variables(self) -> frozenset[str]:
        """The environment variables that these settings name as holding a provider's key."""
        return frozenset(each.api_key_env for each in self.providers.values() if each.api_key_env)
