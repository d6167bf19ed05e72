// One line of a terminal: styled pieces, cut to the columns that there are.

import { slice } from '../plugins/text.ts';
import { oneLine } from './printable.ts';

const STYLES = { plain: 0, bold: 1, dim: 2, red: 31, green: 32, yellow: 33, magenta: 35, cyan: 36 };

export type Style = keyof typeof STYLES;
export type Piece = readonly [style: Style, text: string];

const WIDE =
  /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}]/u;

/** U+FE0F takes no room itself, but widens the symbol before it. */
const columnsOf = (character: string): number =>
  WIDE.test(character) ? 2 : character !== '\ufe0f' && /[\p{Mn}\p{Me}\p{Cf}]/u.test(character) ? 0 : 1;

/** Joins pieces with spaces, in fewer than `columns` columns or with an ellipsis in the last. */
export function fit(pieces: readonly Piece[], columns: number, colour: boolean): string {
  let line = '';
  let room = columns - 1;
  for (const [style, text] of pieces) {
    const clean = oneLine(slice(text, 0, columns * 8));
    if (!clean) continue;
    let kept = '';
    for (const character of line ? ` ${clean}` : clean) {
      room -= columnsOf(character);
      kept += room < 0 ? '…' : character;
      if (room < 0) break;
    }
    line += colour && STYLES[style] ? `\x1b[${STYLES[style]}m${kept}\x1b[0m` : kept;
    if (room < 0) break;
  }
  return line;
}
