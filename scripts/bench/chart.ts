// Small bar charts in one SVG. It has no background, and its colours stand out from both white and near-black.

import { figure } from './report.ts';

export interface Panel {
  title: string;
  bars: { label: string; value: number }[];
}

const COLUMNS = 3;
const [PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT, TOP] = [320, 126, 118, 19, 44];

const STYLE = `text { font: 12px system-ui, -apple-system, 'Segoe UI', Helvetica, Arial, sans-serif; fill: #79818b }
.title { font-size: 13px; font-weight: 600 } rect { fill: #8b949e; opacity: .6 }
.ours text, .ours rect { fill: #2f7de1; opacity: 1; font-weight: 700 }`;

function draw({ title, bars }: Panel, highlight: string): string {
  const longest = Math.max(...bars.map((bar) => bar.value));
  const rows = bars.map(({ label, value }, row) => {
    const width = Math.max(1, Math.round((value / longest) * BAR_WIDTH));
    return `<g transform="translate(${LABEL_WIDTH} ${(row + 1) * ROW_HEIGHT + 3})"${label === highlight ? ' class="ours"' : ''}>\
<text x="-6" text-anchor="end">${label}</text><rect y="-11" width="${width}" height="13" rx="2"/>\
<text x="${width + 5}">${figure(value)}</text></g>`;
  });
  return [`<text class="title">${title}</text>`, ...rows].join('\n');
}

/** Each panel has its own linear scale, from zero. */
export function chart(title: string, panels: Panel[], highlight: string): string {
  const panelHeight = (Math.max(...panels.map((panel) => panel.bars.length)) + 2) * ROW_HEIGHT;
  const [width, height] = [COLUMNS * PANEL_WIDTH, TOP + Math.ceil(panels.length / COLUMNS) * panelHeight - ROW_HEIGHT];
  const placed = panels.map((panel, i) => {
    const [x, y] = [(i % COLUMNS) * PANEL_WIDTH + 4, TOP + Math.floor(i / COLUMNS) * panelHeight];
    return `<g transform="translate(${x} ${y})">\n${draw(panel, highlight)}\n</g>`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">
<title>${title}</title>
<style>${STYLE}</style>
<text x="4" y="14">${title}</text>
${placed.join('\n')}
</svg>
`;
}
