// Applies field deltas and access changes to decoded values, mutating them.

import type { Access } from "./access.ts";
import type { StructType, Type } from "./schema.ts";

export type Fields = Record<string, unknown>;

/** Returns a zero-valued struct. It has no prototype, so a field may have any name. */
export function newStruct(type: StructType, access: Access): Fields {
  const struct: Fields = Object.create(null);
  applyAccessToStruct(struct, type, access);
  return struct;
}

function createZeroValue(type: Type, access: Access): unknown {
  switch (type.form) {
    case "number":
      return 0;
    case "bigint":
      return 0n;
    case "bool":
      return false;
    case "string":
      return "";
    case "bytes":
      return new Uint8Array();
    case "struct":
      return newStruct(type, access);
    case "list":
      return [];
    case "map":
      return new Map();
    case "set":
      return new Set();
  }
}

/** Drops the fields that the access does not allow, and zeroes those that it newly allows. */
export function applyAccessToStruct(struct: Fields, type: StructType, access: Access): void {
  for (const field of type.fields) {
    const value = struct[field.name];
    if (!access.allows(field)) delete struct[field.name];
    else if (value !== undefined) applyAccess(value, field.type, access);
    else if (!field.optional) struct[field.name] = createZeroValue(field.type, access);
  }
}

function applyAccess(value: unknown, type: Type, access: Access): void {
  if (type.form === "struct") applyAccessToStruct(value as Fields, type, access);
  else if (type.form === "list" || type.form === "map") {
    for (const element of (value as unknown[] | Map<unknown, unknown>).values())
      applyAccess(element, type.elem, access);
  }
}

/** Applies a wire value to `old`, which may be undefined, and returns the result. */
function mergeValue(old: unknown, type: Type, value: unknown, access: Access): unknown {
  switch (type.form) {
    case "number":
      return Number(value);
    case "bigint":
      return BigInt(value as number | bigint);
    case "bool":
    case "string":
      return value;
    case "bytes":
      return new Uint8Array(value as Uint8Array); // a view would keep the whole message alive
    case "struct":
      return mergeStruct((old ?? newStruct(type, access)) as Fields, type, value, access);
    case "list":
      return mergeList((old ?? []) as unknown[], type.elem, requirePairs(value), access);
    default:
      return mergeMapOrSet((old ?? createZeroValue(type, access)) as MapOrSet, type, requirePairs(value), access);
  }
}

/**
 * Checks that `change` is an array of key-value pairs. If its length is odd, the first element marks a reset, so
 * the pairs start at index `length & 1`.
 */
function requirePairs(change: unknown): unknown[] {
  if (!Array.isArray(change)) throw new Error("a change must be an array");
  return change;
}

export function mergeStruct(struct: Fields, type: StructType, change: unknown, access: Access): Fields {
  const pairs = requirePairs(change);
  if (pairs.length & 1) {
    for (const field of type.fields) delete struct[field.name];
    applyAccessToStruct(struct, type, access);
  }
  for (let i = pairs.length & 1; i < pairs.length; i += 2) {
    const field = type.byNumber.get(pairs[i] as number);
    if (!field) continue;
    if (!access.allows(field)) throw new Error(`${type.name}.${field.name} was sent without its tags`);
    if (pairs[i + 1] === null) delete struct[field.name];
    else struct[field.name] = mergeValue(struct[field.name], field.type, pairs[i + 1], access);
  }
  return struct;
}

function mergeList(list: unknown[], elem: Type, pairs: unknown[], access: Access): unknown[] {
  if (pairs.length & 1) list.length = 0;
  for (let i = pairs.length & 1; i < pairs.length; i += 2) {
    let index = pairs[i] as number;
    const edit = pairs[i + 1];
    if (!(index >= 0 && index <= list.length - (edit === null ? 1 : 0))) {
      throw new Error(`index ${index} is outside a list of ${list.length}`);
    }
    if (edit === null) list.splice(index, 1);
    else if (edit === true) list.splice(index, 0, createZeroValue(elem, access));
    else {
      for (const value of requirePairs(edit)) {
        list[index] = mergeValue(list[index], elem, value, access);
        index++;
      }
    }
  }
  return list;
}

type MapOrSet = Map<unknown, unknown> & Set<unknown>;

function mergeMapOrSet(collection: MapOrSet, type: Type & { key: Type }, pairs: unknown[], access: Access): MapOrSet {
  if (pairs.length & 1) collection.clear();
  for (let i = pairs.length & 1; i < pairs.length; i += 2) {
    const key = mergeValue(undefined, type.key, pairs[i], access);
    if (pairs[i + 1] === null) collection.delete(key);
    else if (type.form === "map") collection.set(key, mergeValue(collection.get(key), type.elem, pairs[i + 1], access));
    else collection.add(key);
  }
  return collection;
}
