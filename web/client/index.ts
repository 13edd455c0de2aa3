export { Access } from "./access.ts";
export type { FieldType, FieldTypes } from "./binding.ts";
export { Client, connect, type Notices, type Options, type Status } from "./client.ts";
export { Entity } from "./entity.ts";
export type { AnyGame, Commands, Game, Key, StockCommands, Struct, Value } from "./game.ts";
export { Path } from "./path.ts";
export type { CommandInfo, GameInfo, Point, Ref, Schema, You } from "./protocol.ts";
export { CloseCode, Closed, decodeWelcome, Refusal } from "./protocol.ts";
export { type Frame, Replica } from "./replica.ts";
