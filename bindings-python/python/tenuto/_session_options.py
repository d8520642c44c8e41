"""From a session's keyword arguments to the params of `session.create`."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias, get_args, get_origin, is_typeddict

from ._callbacks import Callbacks
from ._event import SessionEvent
from ._link import Json, milliseconds, present
from ._record import Record, alternatives, camel, hints_of
from ._suggestion import suggestion
from .errors import UnsupportedError
from .hooks import SessionHooks
from .options import RuntimeOptions
from .permissions import PermissionHandlerFn
from .planning import ExitPlanModeHandler
from .questions import ElicitationHandler, UserInputHandler
from .tokens import BearerTokenProvider
from .tools import Tool

SessionEventHandler: TypeAlias = Callable[[SessionEvent], object]


class SessionOptions(RuntimeOptions, total=False):
    """The keyword arguments of `create_session`, `resume_session` and `open_session`."""

    tools: Sequence[Tool] | None
    on_permission_request: PermissionHandlerFn | None
    hooks: SessionHooks | None
    """Once a session has had hooks, it runs no call without them. A resume with `{}` takes them off."""
    on_user_input_request: UserInputHandler | None
    """Answers the model's questions, and so gives it `ask_user`."""
    on_elicitation_request: ElicitationHandler | None
    """Fills in the forms of MCP servers and of `session.ui`."""
    on_exit_plan_mode_request: ExitPlanModeHandler | None
    """Approves or refuses the model's plan, and so gives it `exit_plan_mode` in plan mode."""
    on_event: SessionEventHandler | None
    """Gets every event from the instant of attaching."""
    keep_lost_calls: bool | None
    """On resume, leave calls whose host is lost open to an answer, and do not end them as `outcome_unknown`."""


_KEPT_HERE = SessionOptions.__annotations__.keys() - RuntimeOptions.__annotations__.keys()

# The Copilot SDK takes these too. The runtime refuses each by name, or warns that it ignores it.
_STOCK_KEYWORDS = """
    additional_directories agent_directories allow_transcript_recovery ask_user_variant auth_client_id_metadata_url
    autopilot canvas_handler canvas_provider canvases capi cloud coauthor_enabled commands config_directory
    context_tier create_session_fs_handler custom_agents_local_only diagnostics embedding_cache_storage
    enable_citations enable_experimental_mode enable_file_hooks enable_host_git_operations
    enable_managed_settings enable_mcp_apps enable_on_demand_instruction_discovery enable_session_store
    enable_session_telemetry enforce_managed_model_defaults excluded_managed_settings exp_assignments extension_info
    extension_sdk_path feature_flags github_mcp_tool_config github_token github_token_provider hook_directories
    image_generation included_builtin_skills interactive_user large_output
    manage_schedule_enabled managed_settings mcp_oauth_token_storage memory on_auto_mode_switch_request
    on_mcp_auth_request open_canvases organization_custom_instructions plugin_directories
    reasoning_summary refresh_custom_instructions request_canvas_renderer request_extensions sandbox_config
    session_limits skill_provider skip_embedding_retrieval suppress_resume_event tool_search trust_working_directory
"""


def wire_options(session_id: str, options: SessionOptions) -> Json:
    known = hints_of(RuntimeOptions)
    wire: Json = {"sessionId": session_id, "requestPermission": options.get("on_permission_request") is not None}
    for name, value in options.items():
        if name == "system_message":
            value = _without_functions(value)
        elif name == "provider":
            value = _without_token_provider(value)
        elif name == "providers" and isinstance(value, list | tuple):
            value = [_without_token_provider(provider) for provider in value]
        if name in known:
            wire[camel(name)] = to_wire(value, known[name], name)
        elif name in _KEPT_HERE:
            continue
        elif name in _STOCK_KEYWORDS.split():
            wire[camel(name)] = _json_or_flag(value)
        else:
            raise TypeError(f"`{name}` is not a session option.{suggestion(name, [*known, *_KEPT_HERE])}")
    hooks = options.get("hooks")
    offers = present(
        hooks=None if hooks is None else bool(hooks),
        requestUserInput=options.get("on_user_input_request") is not None or None,
        requestElicitation=options.get("on_elicitation_request") is not None or None,
        requestExitPlanMode=options.get("on_exit_plan_mode_request") is not None or None,
    )
    return wire | offers | {"tools": [tool_spec(tool) for tool in options.get("tools") or ()]}


def callbacks_of(options: SessionOptions) -> Callbacks:
    return Callbacks(
        options.get("hooks"),
        options.get("on_user_input_request"),
        options.get("on_elicitation_request"),
        options.get("on_exit_plan_mode_request"),
        _section_functions(options.get("system_message")),
        _token_providers(options.get("provider"), options.get("providers")),
    )


def _token_providers(provider: Any, providers: Any) -> dict[str, BearerTokenProvider]:
    listed = providers if isinstance(providers, list | tuple) else ()
    by_name = [("default", provider), *((str(it.get("name")), it) for it in listed if isinstance(it, Mapping))]
    return {name: it["bearer_token_provider"] for name, it in by_name if _has_token_provider(it)}


def _has_token_provider(provider: Any) -> bool:
    return isinstance(provider, Mapping) and provider.get("bearer_token_provider") is not None


def _without_token_provider(provider: Any) -> Any:
    if not _has_token_provider(provider):
        return provider
    kept = {name: value for name, value in provider.items() if name != "bearer_token_provider"}
    return kept | {"has_bearer_token_provider": True}


def _section_functions(message: Any) -> dict[str, Callable[[str], Any]]:
    """Whatever has the wrong shape is left for the runtime to refuse."""
    sections = message.get("sections") if isinstance(message, Mapping) else None
    edits = sections.items() if isinstance(sections, Mapping) else ()
    return {name: it["action"] for name, it in edits if isinstance(it, Mapping) and callable(it.get("action"))}


def _without_functions(message: Any) -> Any:
    transformed = {name: {"action": "transform"} for name in _section_functions(message)}
    return {**message, "sections": {**message["sections"], **transformed}} if transformed else message


def to_wire(value: Any, hint: Any, path: str) -> Any:
    """Renames the keys that are the protocol's, and leaves those that are the program's, such as headers."""
    if isinstance(value, Record):
        return value.raw
    hint = alternatives(hint)[0]
    if callable(value) and hint is not Any:
        raise UnsupportedError(
            f"Tenuto cannot call a function for `{path}`. Give a value.", "unsupported", {"option": path}
        )
    if isinstance(value, Mapping) and is_typeddict(hint):
        hints = {camel(name): hint for name, hint in hints_of(hint).items()}
        return {camel(key): to_wire(it, hints.get(camel(key), object), f"{path}.{key}") for key, it in value.items()}
    if isinstance(value, Mapping) and get_origin(hint) is dict:
        return {key: to_wire(it, get_args(hint)[1], f"{path}.{key}") for key, it in value.items()}
    if isinstance(value, list | tuple | set | frozenset) and get_origin(hint) is list:
        return [to_wire(it, get_args(hint)[0], path) for it in value]
    return value


def _json_or_flag(value: Any) -> Any:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return True
    return value


def tool_spec(tool: Tool) -> Json:
    if not isinstance(tool, Tool):
        raise TypeError(f"{tool!r} is not a tool. Decorate the function with @tool.")
    own = present(
        effect=tool.effect,
        idempotent=tool.idempotent or None,
        deferred=tool.handler is None or None,
        validate=(tool.validate and tool.parameters is not None) or None,
        timeoutMs=milliseconds(tool.timeout),
    )
    return present(
        name=tool.name,
        description=tool.description,
        parameters=tool.parameters,
        skipPermission=tool.skip_permission or None,
        overridesBuiltInTool=tool.overrides_built_in_tool or None,
        isTerminal=tool.is_terminal or None,
        metadata={**(tool.metadata or {}), **{f"tenuto.{name}": value for name, value in own.items()}} or None,
    )
