export { type ApprovalOptions, approval, type CallFilter } from './approval.ts';
export { budget } from './budget.ts';
export { type McpClient, type McpOptions, type McpTool, mcp } from './mcp.ts';
export { type Tracer, type TracingOptions, tracing } from './tracing.ts';
export { type Check, verify } from './verify.ts';
