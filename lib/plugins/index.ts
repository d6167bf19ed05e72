export { type ApprovalOptions, approval, type CallFilter } from './approval.ts';
export { budget } from './budget.ts';
