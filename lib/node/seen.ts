// What an agent has seen of each file. Only a model that has all of a file before it can replace the file and lose nothing.

import type { StoredEvent, StoredEvents } from '../core/index.ts';
import type { Span } from './text.ts';

declare module '../core/events.ts' {
  interface StoredEvents {
    /** This agent has made this version of a file, or has read a span of it in a `result` of that length. */
    'file.seen': Partial<Span> & {
      file: string;
      version: string | undefined;
      result?: { callId: string; length: number };
    };
    /** What this agent is told of the workspace's files. It is stored, so that its system prompt never changes. */
    'workspace.listed': { text: string };
  }
}

/** Newest first. A list shares its tail with the last state, where a map would be copied for each read. */
type Sightings = { sighting: StoredEvents['file.seen']; earlier: Sightings } | undefined;

export interface Seen {
  latest?: Sightings;
  /** `latest` as of the model's last reply: it wrote that turn's calls without seeing any of their results. */
  known?: Sightings;
  /** Where the sightings begin that compaction may have taken from the model's view. */
  forgotten?: Sightings;
  /** Reads whose results are not final yet. One that a hook then shortens was not seen. */
  pending?: readonly StoredEvents['file.seen'][];
  listing?: string;
}

export function reduceSeen(seen: Seen, event: StoredEvent): Seen {
  switch (event.type) {
    case 'file.seen':
      if (event.result) return { ...seen, pending: [...(seen.pending ?? []), event] };
      return { ...seen, latest: { sighting: event, earlier: seen.latest } };
    case 'tool.finished': {
      const sighting = seen.pending?.findLast(({ result }) => result?.callId === event.callId);
      if (!sighting?.result || event.isError || event.content.length < sighting.result.length) return seen;
      return { ...seen, latest: { sighting, earlier: seen.latest } };
    }
    case 'reply':
      return { ...seen, known: seen.latest, pending: undefined };
    case 'compacted':
      return {
        ...seen,
        known: event.previews ? seen.latest : seen.known,
        forgotten: event.previews ? seen.latest : seen.known,
      };
    case 'workspace.listed':
      return { ...seen, listing: event.text };
    case 'input':
      return event.replaces ? {} : seen;
    default:
      return seen;
  }
}

/** How much of this version of a file the `sightings` cover. */
export function extent(sightings: Sightings, { forgotten }: Seen, file: string, version: string | undefined) {
  const spans: Span[] = [];
  for (let at = sightings; at && at !== forgotten; at = at.earlier) {
    if (at.sighting.file !== file) continue;
    const { from, to } = at.sighting;
    if (at.sighting.version !== version) {
      if (!spans.length) return 'another version';
      break;
    }
    if (from === 0 && to === undefined) return 'all';
    if (from !== undefined) spans.push({ from, to });
  }
  let reached = 0;
  for (const { from, to = Infinity } of spans.sort((a, b) => a.from - b.from))
    if (from <= reached) reached = Math.max(reached, to);
  return reached === Infinity ? 'all' : spans.length ? 'part' : 'none';
}
