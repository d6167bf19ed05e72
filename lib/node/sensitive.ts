// The paths that a model may not read, and those that it may not write unasked. All are relative, with `/`.

import { parseJson } from '../core/index.ts';

const anyOf = (end: string, patterns: string) =>
  new RegExp(`(^|/)(${patterns.trim().split(/\s+/).join('|')})${end}`, 'i');
/** Each pattern names a file, or a folder with all that lies under it. */
const trees = (patterns: string) => anyOf('(/|$)', patterns);
/** Each pattern names a file. A backup or a variant is as secret as its original. */
const files = (patterns: string) => anyOf('(\\.(bak|backup|old|orig|local|prod\\w*|dev|\\d+)|~)?$', patterns);

const SECRET_TREES = trees(String.raw`
  \.env[^/]*  [^/]+\.env  \.dev\.vars[^/]*  \.secrets?  \.flaskenv  \.kaggle
  \.ssh  \.gnupg  \.aws  \.azure  \.kube  \.oci  \.password-store  \.terraform\.d  \.config/(gcloud|gh|hub|rclone|op|doctl|containers)
  \.git/([^/]+/)*(config[^/]*|FETCH_HEAD|logs|credentials)`);

const SECRET_FILES = files(String.raw`
  \.npmrc  \.yarnrc(\.yml)?  [._]netrc  \.pypirc  \.pgpass  \.my\.cnf  \.git-credentials  \.gitconfig  \.htpasswd  \.s3cfg  \.boto
  \.vault[-_](token|pass[^/]*)  \.terraformrc  \.dockercfg  \.docker/config\.json  \.m2/settings[^/]*\.xml  \.bundle/config
  (?<!(locales?|i18n|lang\w*|translations)/.*)auth\.json  pip\.(conf|ini)  \.gradle/gradle\.properties  \.databrickscfg  \.pg_service\.conf  \.claude\.json
  secrets/.+(?<!\.([cm]?[jt]sx?|py|go|rs|rb|java|kt|cs|php|[ch]|cpp|swift|md))
   \.?huggingface/token  \.[a-z_]+_history  kubeconfig  wp-config\.php  local\.settings\.json
  id_(rsa|dsa|ecdsa|ed25519)[\w-]*  ssh_host_\w+_key
  [^/]*\.(pem|key|p8|p12|pfx|jks|keystore|ppk|kdbx|keytab|ovpn|kubeconfig|tfstate|tfvars(\.json)?)
  \.?([\w-]+[._-])?(credentials|secrets?)([._-][\w-]+)?\.(json|ya?ml|toml|ini|xml|csv|txt|properties)  \.?credentials
  [^/]*(client_secret|service[-_]?account|firebase-adminsdk)[^/]*\.json`);

const TEMPLATE = /(?<=^|\/)[^/]*\.(example|sample|template|dist)(\.\w+)?$/i;

export function isSecret(name: string): boolean {
  // A template is no secret, unless its folder is.
  const judged = name.replace(TEMPLATE, 'template.md');
  return SECRET_TREES.test(judged) || SECRET_FILES.test(judged);
}

/** What git, CI, an editor, a shell, an interpreter or another agent runs with nobody asking it to. */
const SELF_RUNNING = trees(String.raw`
  \.husky  \.githooks  \.?lefthook[^/]*  \.pre-commit-config\.ya?ml  \.huskyrc[^/]*  \.lintstagedrc[^/]*  lint-staged\.config\.\w+
  (pre|post)-(commit|push|merge|merge-commit|checkout|rebase|rewrite|receive)  (prepare-)?commit-msg  \.hg
  \.(github|gitea|forgejo)/(workflows|actions)  \.gitlab-ci[^/]*  \.gitlab/ci  \.circleci  \.buildkite  \.woodpecker[^/]*
  \.(travis|drone|cirrus|gitpod|readthedocs)\.ya?ml  \.?(azure-pipelines|bitbucket-pipelines|appveyor|cloudbuild|buildspec)\.ya?ml
  Jenkinsfile  \.devcontainer(\.json)?  \.vscode/(tasks|settings|launch|mcp)\.json  [^/]+\.code-workspace  \.idea
  \.(exrc|vimrc|nvim\.lua|dir-locals\.el)  \.(bash|zsh|csh)rc  \.(bash_|z)?(profile|login|logout)  \.zshenv  \.bash_aliases
  \.config/(fish|autostart|systemd)  Library/LaunchAgents  cron\.d  \.?mise\.toml  \.cargo/config(\.toml)?  \.pnpmfile\.cjs
  (site|user)customize\.py  site-packages/[^/]+\.pth  node_modules/\.bin
  \.mcp\.json  \.(claude|cursor|gemini|codex)/(settings[^/]*|hooks[^/]*|mcp\.json|config\.toml)`);

const ON_INSTALL = /^((pre|post)?(install|prepare|uninstall)|prepublish|dependencies)$/;

/** The parts of a package.json that an install or a commit runs. */
function hooksIn(manifest: string): string {
  const json = (parseJson(manifest.trim()) ?? {}) as Record<string, object | undefined>;
  const scripts = Object.entries(json.scripts ?? {}).filter(([name]) => ON_INSTALL.test(name));
  return JSON.stringify([scripts.sort(), json.husky, json['lint-staged'], json['simple-git-hooks']]);
}

/** Whether changing this file from `old` to `content` amounts to a command. */
export const runsByItself = (name: string, old: string, content: string): boolean =>
  SELF_RUNNING.test(name) || (/(^|\/)package\.json$/i.test(name) && hooksIn(old) !== hooksIn(content));
