"""The `rpc` objects, and the Copilot SDK's names for the params that they take. The rest are in `tenuto.protocol`."""

from . import protocol
from ._methods import ServerRpc as ServerRpc
from ._methods import SessionRpc as SessionRpc
from .permissions import PermissionDecisionApproveForSession as PermissionDecisionApproveForSession
from .permissions import PermissionDecisionApproveOnce as PermissionDecisionApproveOnce
from .permissions import PermissionDecisionReject as PermissionDecisionReject
from .permissions import PermissionDecisionUserNotAvailable as PermissionDecisionUserNotAvailable

AbortRequest = protocol.SessionRef
AgentSelectRequest = protocol.NameRef
EventLogReadRequest = protocol.ReadLogParams
ExternalToolTextResultForLlm = protocol.ToolResult
HandlePendingToolCallRequest = protocol.ToolAnswerParams
HistoryCompactResult = protocol.CompactionComplete
HistoryPreviewRewindRequest = protocol.PreviewRewindParams
HistoryRewindRequest = protocol.RewindParams
HistoryTruncateRequest = protocol.TruncateParams
LogRequest = protocol.LogParams
ModelsListRequest = protocol.Empty
ModeSetRequest = protocol.SetModeParams
ModelSwitchToRequest = protocol.SwitchModelParams
NameSetRequest = protocol.SetNameParams
PermissionDecisionRequest = protocol.DecisionParams
PermissionsSetApproveAllRequest = protocol.ApproveAllParams
PingRequest = protocol.PingParams
PlanUpdateRequest = protocol.UpdatePlanParams
RegisterEventInterestParams = protocol.InterestParams
ReleaseEventInterestParams = protocol.Interest
SendRequest = protocol.SendParams
SessionHistoryCompactRequest = protocol.CompactParams
SessionsForkRequest = protocol.ForkParams
SessionUpdateOptionsParams = protocol.SessionOptions
ToolsExecuteRequest = protocol.ExecuteParams
