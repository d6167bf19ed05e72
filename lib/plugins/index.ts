export { type ApprovalOptions, approval, type CallFilter } from './approval.ts';
export { budget } from './budget.ts';
export { type TracingOptions, tracing } from './tracing.ts';
