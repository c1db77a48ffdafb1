export { type AskOptions, Client, connect, type ConnectOptions } from "./client.js";
export * as commands from "./commands.js";
export type { ConsumeOptions } from "./consume.js";
export { Draft } from "./draft.js";
export * from "./errors.js";
export type { TokenSource } from "./token.js";
export type { Tool } from "./tools.js";
export * from "./wire.js";
export type { Model, Stream } from "./worker.js";
