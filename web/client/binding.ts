// Binds the names that a client was built with to the server's schema, by field and component number.

import type { FieldSchema, Schema, TypeSchema } from "./protocol.ts";

/** A field or component as attrgen --ts recorded it when the client was built. */
export interface FieldType {
  number: number;
  /** Such as "int64", "map<string,struct>" or "component". */
  type: string;
  /** The name of the struct in type, if it has one. */
  struct?: string;
}

/** Keyed by "Struct.field" or "Component". A string entry gives only the type, and is matched by name. */
export type FieldTypes = Readonly<Record<string, FieldType | string>>;

/** A server's field under the client's name for it. */
export interface BoundField extends FieldSchema {
  /** The client's name for the struct in its type, if the client has one. */
  localStruct?: string;
}

type LocalField = Omit<FieldType, "number"> & { name: string; number?: number };

/** Returns one optional field for each of the server's components. */
export function bindComponents(fieldTypes: FieldTypes, schema: Schema): BoundField[] {
  const local = Object.entries(fieldTypes).flatMap(([name, entry]) =>
    typeof entry !== "string" && entry.type === "component" ? { ...entry, name, struct: name } : [],
  );
  const fields = schema.structs.flatMap(({ name, component }) =>
    component ? { number: component, name, type: { kind: "struct", struct: name }, optional: true } : [],
  );
  return fields.map((field) => bindField(local, field));
}

/**
 * Returns the fields of a server's struct, which the client calls localStruct. It throws if one
 * has another type on the server. Added and removed fields are fine.
 */
export function bindFields(fieldTypes: FieldTypes, localStruct: string, fields: FieldSchema[]): BoundField[] {
  const local = Object.entries(fieldTypes).flatMap(([key, entry]) => {
    const name = key.slice(key.lastIndexOf(".") + 1);
    const field: LocalField = typeof entry === "string" ? { name, type: entry } : { name, ...entry };
    return key === `${localStruct}.${name}` && field.type !== "component" ? field : [];
  });
  const unmatched = fields.filter((field) => !local.some((localField) => matches(localField, field)));
  for (const localField of local) {
    const [key, serverField] = [
      `${localStruct}.${localField.name}`,
      fields.find((field) => matches(localField, field)),
    ];
    if (serverField && formatType(serverField.type) !== localField.type) {
      throw new Error(
        `${key} is ${localField.type} here but ${formatType(serverField.type)} on the server: run attrgen --ts again`,
      );
    }
    const candidate = unmatched.find(({ type }) => formatType(type) === localField.type);
    if (!serverField && localField.number === undefined && candidate) {
      throw new Error(`${key} has no number here, and may be ${candidate.name} on the server: run attrgen --ts again`);
    }
  }
  return fields.map((field) => bindField(local, field));
}

function matches(localField: LocalField, serverField: FieldSchema): boolean {
  return localField.number === undefined
    ? localField.name === serverField.name
    : localField.number === serverField.number;
}

function bindField(local: LocalField[], field: FieldSchema): BoundField {
  const localField = local.find((candidate) => matches(candidate, field));
  if (localField) return { ...field, name: localField.name, localStruct: localField.struct };
  // Suffix a field that the client lacks if the client uses its name for another field number.
  return local.some(({ name }) => name === field.name) ? { ...field, name: `${field.name}#${field.number}` } : field;
}

function formatType({ kind, key, elem }: TypeSchema): string {
  const parts = [key, elem].filter((part) => part !== undefined).map(formatType);
  return parts.length > 0 ? `${kind}<${parts.join(",")}>` : kind;
}
