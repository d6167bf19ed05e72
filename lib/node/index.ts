export { fileJournal } from './file-journal.ts';
export { type ShellOptions, shell } from './shell.ts';
export { skills } from './skills.ts';
export { type WorkspaceOptions, workspace } from './workspace.ts';
