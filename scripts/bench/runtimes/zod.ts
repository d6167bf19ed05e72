import { z } from 'zod';

export const parameters = z.object({ step: z.number().int(), text: z.string() });
