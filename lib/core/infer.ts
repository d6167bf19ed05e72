// The type of the values that a literal JSON Schema accepts. Whatever its common keywords leave open is `any`.

// biome-ignore lint/suspicious/noExplicitAny: the tool then states the type itself, as it would with no inference
export type Open = any;

export type FromSchema<S> = S extends { nullable: true } ? Shape<S> | null : Shape<S>;

type Shape<S> = S extends { const: infer Value }
  ? Value
  : S extends { enum: readonly (infer Value)[] }
    ? Value
    : S extends { type: infer Type }
      ? Named<Type extends readonly (infer One)[] ? One : Type, S>
      : S extends { properties: object }
        ? Fields<S>
        : S extends { anyOf: readonly (infer One)[] } | { oneOf: readonly (infer One)[] }
          ? FromSchema<One>
          : Open;

type Named<Type, S> = Type extends keyof Scalars
  ? Scalars[Type]
  : Type extends 'array'
    ? (S extends { prefixItems: unknown } ? Open : S extends { items: infer Item } ? FromSchema<Item> : Open)[]
    : Type extends 'object'
      ? Fields<S>
      : Open;

interface Scalars {
  string: string;
  number: number;
  integer: number;
  boolean: boolean;
  null: null;
}

type Fields<S> = S extends { anyOf: unknown } | { oneOf: unknown } | { allOf: unknown } | { $ref: unknown }
  ? Open
  : S extends { properties: infer All }
    ? Flat<
        { [Key in keyof All as Key & RequiredIn<S>]: FromSchema<All[Key]> } & {
          [Key in keyof All as Exclude<Key, RequiredIn<S>>]?: FromSchema<All[Key]>;
        }
      >
    : Record<string, S extends { additionalProperties: infer Value } ? FromSchema<Value> : Open>;

type RequiredIn<S> = S extends { required: readonly (infer Key)[] } ? Key : never;
type Flat<T> = { -readonly [Key in keyof T]: T[Key] } & {};
