// The welcome's schema, with its names resolved.

import { type BoundField, bindComponents, bindFields, type FieldTypes } from "./binding.ts";
import type { Schema, TypeSchema } from "./protocol.ts";

/** A resolved type. Schema kinds that decode to the same JavaScript type share one `form`. */
export type Type =
  | { form: "bool" | "number" | "bigint" | "string" | "bytes" }
  | { form: "list"; elem: Type }
  | { form: "map"; key: Type; elem: Type }
  | { form: "set"; key: Type }
  | StructType;

export interface StructType {
  form: "struct";
  name: string;
  fields: Field[];
  byNumber: Map<number, Field>;
}

export interface Field {
  name: string;
  type: Type;
  tags: readonly string[];
  optional: boolean;
}

/** Returns the struct whose optional fields are the game's components, under the names in fieldTypes. */
export function resolveEntityType(schema: Schema, fieldTypes: FieldTypes): StructType {
  const structs = new Map<string, StructType>();
  const addFields = (struct: StructType, fields: BoundField[]) => {
    for (const { number, name, type, tags = [], optional = false, localStruct } of fields) {
      const field = { name, type: resolveType(type, (name) => resolveStruct(name, localStruct)), tags, optional };
      struct.fields.push(field);
      struct.byNumber.set(number, field);
    }
    return struct;
  };
  const resolveStruct = (name: string, localName: string | undefined): StructType => {
    const key = `${name} ${localName}`;
    const cached = structs.get(key);
    if (cached) return cached;
    const structSchema = schema.structs.find((struct) => struct.name === name);
    if (!structSchema) throw new Error(`the schema does not describe struct ${name}`);
    const struct = createStructType(localName ?? name);
    structs.set(key, struct); // cached before its fields, which may refer to it recursively
    return addFields(struct, bindFields(localName ? fieldTypes : unnumbered, struct.name, structSchema.fields));
  };
  // A struct that is not reachable through a numbered field uses only the fieldTypes entries without a number.
  const unnumbered = Object.fromEntries(Object.entries(fieldTypes).filter(([, entry]) => typeof entry === "string"));
  return addFields(createStructType("entity"), bindComponents(fieldTypes, schema));
}

function createStructType(name: string): StructType {
  return { form: "struct", name, fields: [], byNumber: new Map() };
}

function resolveType(type: TypeSchema | undefined, resolveStruct: (name: string) => StructType): Type {
  switch (type?.kind) {
    case "bool":
    case "string":
    case "bytes":
      return { form: type.kind };
    case "int64":
    case "uint64":
      return { form: "bigint" };
    case "list":
      return { form: "list", elem: resolveType(type.elem, resolveStruct) };
    case "map":
      return { form: "map", key: resolveType(type.key, resolveStruct), elem: resolveType(type.elem, resolveStruct) };
    case "set":
      return { form: "set", key: resolveType(type.key, resolveStruct) };
    case "struct":
      return resolveStruct(type.struct ?? "");
  }
  if (/^(u?int(8|16|32)|float(32|64)|ref)$/.test(type?.kind ?? "")) return { form: "number" };
  throw new Error(`the schema's kind ${type?.kind} is unknown: update this client`);
}
