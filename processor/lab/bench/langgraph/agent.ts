// The LangGraph application under test: one node that makes a prompt window and calls a model.
import { AIMessage, HumanMessage, SystemMessage, trimMessages, type BaseMessage } from "@langchain/core/messages";
import { Annotation, START, StateGraph, type BaseCheckpointSaver } from "@langchain/langgraph";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";

const maxTokens = 8000;
const framingTokens = 4;
/** Ten user turns and the nine answers between them. */
export const windowMessages = 19;

const messageClasses = { system: SystemMessage, user: HumanMessage, assistant: AIMessage };
type Role = keyof typeof messageClasses;

/** Plain records make quicker checkpoints than message objects, and each is counted only once. */
interface Stored {
  role: Role;
  content: string;
  tokens: number;
}

export function stored(role: Role, content: string): Stored {
  return { role, content, tokens: countTokens(content) + framingTokens };
}

function toMessage({ role, content, tokens }: Stored): BaseMessage {
  return new messageClasses[role]({ content, additional_kwargs: { role, tokens } });
}

const system = toMessage(stored("system", "You are a helpful assistant."));

const State = Annotation.Root({
  messages: Annotation<Stored[]>({ reducer: (thread, added) => thread.concat(added), default: () => [] }),
});

/** The model takes a serialized request and returns its answer. */
const Context = Annotation.Root({ model: Annotation<(request: string) => string | Promise<string>> });

export function agent(checkpointer: BaseCheckpointSaver) {
  return new StateGraph(State, Context)
    .addNode("answer", async ({ messages }, { context }) => {
      const window = await trimMessages([system, ...messages.slice(-windowMessages).map(toMessage)], {
        maxTokens,
        strategy: "last",
        includeSystem: true,
        startOn: "human",
        tokenCounter: (list: BaseMessage[]) => list.reduce((sum, m) => sum + Number(m.additional_kwargs.tokens), 0),
      });
      const request = { messages: window.map((m) => ({ role: m.additional_kwargs.role, content: m.content })) };
      return { messages: [stored("assistant", await context!.model(JSON.stringify(request)))] };
    })
    .addEdge(START, "answer")
    .compile({ checkpointer });
}
