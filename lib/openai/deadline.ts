import { LONGEST_TIMER } from '../core/index.ts';
import type { Phase, Server } from './exchange.ts';

/** In milliseconds: how long a server may take over its last lines, and then to close a reply that is already taken. */
const [LINGER, DRAIN] = [5000, 250];

/** Bounds each phase of an exchange. The deadline moves with every chunk, so putting it off costs no timer work. */
export const deadlines =
  (firstTokenTimeout: number, idleTimeout: number): Server['watch'] =>
  (expire) => {
    const allowed = {
      sent: firstTokenTimeout,
      progress: idleTimeout,
      ending: Math.min(LINGER, idleTimeout),
      draining: DRAIN,
      over: 0,
    };
    let timer: ReturnType<typeof setTimeout> | undefined;
    let [due, timerDue] = [0, 0];
    let phase: Phase;

    function check(): void {
      const now = performance.now();
      const option = phase === 'sent' ? 'firstTokenTimeout' : phase === 'progress' && 'idleTimeout';
      if (now < due) wait(now);
      else expire(option ? `stalled for ${allowed[phase] / 1000} s (${option})` : undefined);
    }

    function wait(now: number): void {
      timerDue = Math.min(due, now + LONGEST_TIMER);
      timer = setTimeout(check, timerDue - now);
    }

    return (next) => {
      const now = performance.now();
      [phase, due] = [next, now + allowed[next]];
      if (next !== 'over' && now < timerDue && timerDue <= due) return;
      clearTimeout(timer);
      if (next !== 'over') wait(now);
    };
  };
