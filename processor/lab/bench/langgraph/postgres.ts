// LangGraph's PostgreSQL checkpointer, in a schema that one run has to itself.
import { PostgresSaver } from "@langchain/langgraph-checkpoint-postgres";
import pg from "pg";

/** A connection for each invocation in flight, since a checkpoint holds one for its transaction. */
export function connect(schema: string, connections: number): PostgresSaver {
  return new PostgresSaver(new pg.Pool({ connectionString: process.env.POSTGRES_URL, max: connections }), undefined, { schema });
}

/** Makes the schema's tables, empty. Call it once, before any process connects. */
export async function prepare(schema: string): Promise<void> {
  const pool = new pg.Pool({ connectionString: process.env.POSTGRES_URL, max: 1 });
  await pool.query(`DROP SCHEMA IF EXISTS ${schema} CASCADE`);
  await new PostgresSaver(pool, undefined, { schema }).setup();
  await pool.end();
}
