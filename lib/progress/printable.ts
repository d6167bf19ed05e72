// biome-ignore-all lint/suspicious/noControlCharactersInRegex: they are what this file removes

/** Colours, cursor moves, titles and links, whole, so that their parameters are not left behind as litter. */
const SEQUENCES = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)/g;
/** Every other control but tab and line feed, and the marks that reorder a line. */
const CONTROLS = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Text from a model or a file, less anything that a terminal would obey. */
export const printable = (text: string): string => text.replace(SEQUENCES, '').replace(CONTROLS, '');

/** The same, on one line. */
export const oneLine = (text: string): string => printable(text).replace(/\s+/g, ' ').trim();
