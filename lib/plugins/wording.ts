/** The option by which a plugin's English texts are replaced. */
export interface Wording<Prompts> {
  prompts?: Partial<Prompts>;
}
