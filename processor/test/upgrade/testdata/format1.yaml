# Nothing but the tool call times out or expires for a century.
conversation:
  idleTimeoutMinutes: 52560000
  toolTimeoutSeconds: 120
  history: {maxTurns: 4}
retention: {eventsHours: 876000, journalDays: 36500, memoryDays: 36500}
processor: {partitions: 2, inboxMegabytes: 16, fsync: false}
channels: [default, whatsapp]
defaultPersona: shop
personas:
  shop: {systemPrompt: You help the customers of a shop., allowedTools: [find_order]}
tools:
  find_order:
    description: Find an order
    parameters: {type: object, properties: {id: {type: string}}}
