asyncapi: 3.0.0
info:
  title: Turnfold
  version: "1"
  description: >-
    Conversation state for LLM agents, over NATS JetStream. Operations are
    written from the processor's side. Subjects and stream names start with the
    namespace setting, here turnfold.
  license: {name: Apache-2.0}
defaultContentType: application/json

servers:
  embedded:
    host: 127.0.0.1:4222
    protocol: nats
    description: The broker inside "turnfold serve". It takes the JWT as its connection token.

channels:
  commands:
    address: turnfold.in.{user}
    description: The stream TURNFOLD_IN. Publish with JetStream and wait for the acknowledgement.
    parameters:
      user: {$ref: "#/components/parameters/user"}
    messages:
      command:
        headers:
          type: object
          required: [Authorization]
          properties:
            Authorization: {type: string, pattern: "^Bearer ", description: A JWT of the user or of a service.}
        correlationId: {location: $message.payload#/id}
        payload: {$ref: command.schema.json}
        examples:
          - headers: {Authorization: Bearer JWT}
            payload: {type: turn, id: m1, sessionId: orders, role: user, content: "Is my parcel on its way?"}
  events:
    address: turnfold.out.{type}.{route}.{user}
    description: >-
      The stream TURNFOLD_OUT. The durable consumers workers, tools, agents and
      channel-NAME deliver each event at least once.
    parameters:
      type:
        description: The event's type.
      route:
        description: >-
          The persona for window and summary-requested, the tool for
          tool-authorized and tool-denied, and otherwise the channel, or _worker,
          _tool, _ops or _agent for that service. Escaped like the user.
      user: {$ref: "#/components/parameters/user"}
    messages:
      event:
        correlationId: {location: $message.payload#/causeId}
        payload: {$ref: event.schema.json}
  chunks:
    address: turnfold.chunk.{user}
    description: Pieces of an answer that a worker is still writing. No stream stores them.
    parameters:
      user: {$ref: "#/components/parameters/user"}
    messages:
      chunk:
        payload: {$ref: chunk.schema.json}
  deltas:
    address: turnfold.live.{route}.{user}
    description: Events of the type delta. No stream stores them.
    parameters:
      route:
        description: The channel, or _agent for the redacted form.
      user: {$ref: "#/components/parameters/user"}
    messages:
      delta:
        payload: {$ref: event.schema.json}

operations:
  receiveChunk:
    action: receive
    channel: {$ref: "#/channels/chunks"}
  sendDelta:
    action: send
    channel: {$ref: "#/channels/deltas"}
  receiveCommand:
    action: receive
    summary: Each stored command takes effect once, in its user's order.
    channel: {$ref: "#/channels/commands"}
  sendEvent:
    action: send
    summary: Each event is stored once, in its user's order.
    channel: {$ref: "#/channels/events"}

components:
  parameters:
    user:
      description: The user id, with each byte outside A-Za-z0-9_- written as =XX in upper-case hex.
      examples: [auth0=7C42]
