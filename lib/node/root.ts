// Which files a model may reach. Every decision is made on real paths, so a link changes nothing.

import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { isSecret, runsByItself } from './sensitive.ts';

export type Access = 'read' | 'write';

/** `true` or `false` overrules the default for a path, which is relative to the root and uses `/`. */
export type Allow = (path: string, access: Access) => boolean | undefined;

export interface Entry {
  readonly real: string;
  /** What the model calls it: relative to the root, with `/`. */
  readonly name: string;
}

const GIT = /(^|\/)\.git(\/|$)/i;
const NAMES_OFFERED = 20;

export class Root {
  readonly real: string;
  readonly #allow: Allow | undefined;
  readonly #journal: string | undefined;

  constructor(folder: string, allow?: Allow, journal?: string) {
    this.real = realPath(resolve(folder));
    this.#allow = allow;
    this.#journal = journal && realPath(resolve(journal));
  }

  /** Throws unless the path, which need not exist, is inside the root and open to this access. */
  locate(path: string, access: Access = 'read'): Entry {
    if (sep === '/' && /^[a-z]:[\\/]|\\/i.test(path)) {
      throw new Error(`${path} is a Windows path. Give one relative to the root, with forward slashes.`);
    }
    const given = resolve(this.real, path);
    const real = realPath(given);
    const entry = { real, name: this.#nameOf(real) };
    if (leadsOut(entry.name) || path.startsWith('~/')) {
      throw new Error(`${path} is outside the root folder. Give a path relative to that; "." is the root.`);
    }
    // A link called .env is as secret as a file of that name.
    const alias = this.#nameOf(given);
    const refusal = this.refusal(entry, access) ?? (leadsOut(alias) || this.refusal({ real, name: alias }, access));
    if (typeof refusal === 'string') throw new Error(`${path} is protected: ${refusal}.`);
    return entry;
  }

  /** `locate`, for what must exist. Told only that a path is missing, small models try the same one again. */
  find(path: string, access?: Access): Entry {
    const entry = this.locate(path, access);
    let nearest = entry.real;
    while (!existsSync(nearest) && nearest !== this.real) nearest = dirname(nearest);
    if (nearest === entry.real) return entry;
    const name = this.#nameOf(nearest);
    const names = this.refusal({ real: nearest, name }, 'read') ? [] : readdirSync(nearest).sort();
    if (names.length > NAMES_OFFERED) names.splice(NAMES_OFFERED, Infinity, '…');
    throw new Error(`${path} does not exist.${names.length ? ` The folder "${name}" holds: ${names.join(', ')}` : ''}`);
  }

  /** A walk that has already judged the folders above an entry passes `above: false`. */
  refusal({ real, name }: Entry, access: Access, above = true): string | undefined {
    const journal = this.#journal;
    if (journal && (real === journal || real.startsWith(`${journal}.lock`))) return "it belongs to this run's journal";
    const allowed = this.#allow?.(name, access);
    if (allowed !== undefined) return allowed ? undefined : `you may not ${access} it`;
    for (let folder = dirname(name); above && this.#allow && folder !== '.'; folder = dirname(folder))
      if (this.#allow(folder, 'read') === false) return `you may not open ${folder}`;
    if (access === 'write' && GIT.test(name)) return 'nothing under .git may be changed';
    // Some names are secret only for a file: a folder called credentials usually holds source code.
    if (isSecret(name) && (isSecret(`${name}/a.md`) || !statSync(real, { throwIfNoEntry: false })?.isDirectory()))
      return 'it may hold secrets';
  }

  /** Whether a person must see this change first, for the file's name, the `path` of a link to it, or a git hook that links to it. */
  needsApproval({ name, real }: Entry, path: string, old: string, content: string): boolean {
    const names = [name, this.#nameOf(resolve(this.real, path))];
    const hooks = join(this.real, '.git', 'hooks');
    const isHook = existsSync(hooks) && readdirSync(hooks).some((hook) => realPath(join(hooks, hook)) === real);
    return names.some((one) => (isHook || runsByItself(one, old, content)) && this.#allow?.(one, 'write') !== true);
  }

  #nameOf(path: string): string {
    return relative(this.real, path).replaceAll(sep, '/') || '.';
  }
}

export const leadsOut = (name: string): boolean => name === '..' || name.startsWith('../') || isAbsolute(name);

/** Where a file is, or would be once created. A link whose target is missing is followed too. */
function realPath(path: string, links = 0): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENOENT' || links > 40 || dirname(path) === path) throw error;
  }
  const parent = realPath(dirname(path), links);
  const real = join(parent, lookalike(parent, basename(path)));
  const isLink = lstatSync(real, { throwIfNoEntry: false })?.isSymbolicLink();
  return isLink ? realPath(resolve(parent, readlinkSync(real)), links + 1) : real;
}

/** A model cannot see whether an accent is composed, or what kind a space is. So it means the one name that looks the same. */
function lookalike(folder: string, name: string): string {
  const look = (text: string) => text.normalize().replace(/\p{Zs}/gu, ' ');
  const wanted = look(name);
  const alike = existsSync(folder) ? readdirSync(folder).filter((other) => look(other) === wanted) : [];
  return alike.length === 1 ? (alike[0] as string) : name;
}

/** Checks a folder that the user named, and pins it against a later change of the working directory. */
export function existingFolder(owner: string, path: unknown): string {
  if (typeof path === 'string' && statSync(path, { throwIfNoEntry: false })?.isDirectory()) return resolve(path);
  throw new TypeError(`${owner} must be the path of a folder that exists, not ${JSON.stringify(path)}.`);
}
