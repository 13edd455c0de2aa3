import assert from "node:assert/strict";
import { test } from "node:test";
import { encode } from "@msgpack/msgpack";
import { type FieldTypes, type GameInfo, Replica, type Schema } from "../client/index.ts";

const fieldTypes: FieldTypes = {
  Purse: { number: 20, type: "component" },
  "Purse.gold": { number: 1, type: "int32" },
  "Purse.gems": { number: 2, type: "list<struct>", struct: "Gem" },
  "Gem.carats": { number: 1, type: "int32" },
};

const int32 = { kind: "int32" };

/** Everything in fieldTypes is renamed, and the names "Purse" and "gold" have new numbers. */
const structs: Schema["structs"] = [
  {
    name: "Wallet",
    component: 20,
    fields: [
      { number: 3, name: "gold", type: int32 },
      { number: 1, name: "coins", type: int32 },
      { number: 2, name: "jewels", type: { kind: "list", elem: { kind: "struct", struct: "Jewel" } } },
      { number: 4, name: "added", type: int32 },
    ],
  },
  { name: "Purse", component: 21, fields: [{ number: 1, name: "colour", type: { kind: "string" } }] },
  { name: "Jewel", fields: [{ number: 1, name: "weight", type: int32 }] },
];

function decodeEntity(types: FieldTypes): unknown {
  const replica = new Replica({ ref: 1, token: "", tick: 0 }, { schema: { structs } } as GameInfo, types);
  const change = [20, [1, 100, 2, [0, [[1, 5]]], 3, 7, 4, 8], 21, [1, "red"]];
  return structuredClone(replica.apply(encode([1, [], [1, 1, change, null]])).entered[0]?.components);
}

test("renamed components, fields and nested structs bind by number", () => {
  assert.deepEqual(decodeEntity(fieldTypes), {
    Purse: { gold: 100, gems: [{ carats: 5 }], "gold#3": 7, added: 8 },
    "Purse#21": { colour: "red" },
  });
});

test("a renamed field with another type is refused", () => {
  assert.throws(
    () => decodeEntity({ ...fieldTypes, "Gem.carats": { number: 1, type: "float32" } }),
    /Gem.carats is float32 here but int32 on the server/,
  );
});

test("fieldTypes without numbers match by name, and a possible rename is refused", () => {
  assert.deepEqual(decodeEntity({ "Jewel.weight": "int32", "Jewel.removed": "int32" }), decodeEntity({}));
  assert.throws(() => decodeEntity({ "Jewel.carats": "int32" }), /Jewel.carats has no number here, and may be weight/);
});
