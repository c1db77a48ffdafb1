# yaml-language-server: $schema=../schemas/config.schema.json
# A web shop's support bot: short sessions, strict tools, little kept.

conversation:
  idleTimeoutMinutes: 15
  # A customer is waiting, so a stuck tool must not hold the reply for long.
  toolTimeoutSeconds: 30
  window: {maxTokens: 4000}

auth:
  defaultRole: customer
  defaultLocale: id
  # To accept your users' own tokens, name their issuer:
  # issuers:
  #   - issuer: https://login.example.com/
  #     audience: turnfold
  #     jwksUrl: https://login.example.com/.well-known/jwks.json

privacy:
  # The model sees [EMAIL_1]; tools and the customer get the real value.
  redaction: placeholder
  patterns:
    - {name: VOUCHER, regex: 'VC-[A-Z0-9]{10}'}

retention: {journalDays: 30, memoryDays: 180}

# One person types no faster than this.
limits: {turnsPerMinute: 60, burst: 30}

personas:
  support:
    systemPrompt: |
      You help the customers of a web shop. Be patient and brief.
      Look an order up before you say anything about it.
      You cannot refund: offer to open a ticket for the staff instead.
    temperature: 0.3
    allowedTools: [search_help, read_order, open_ticket]
  refunds:
    systemPrompt: You help a team lead to refund orders. Confirm the order and the amount first.
    temperature: 0
    allowedTools: [read_order, refund_order]

# Of a token's several roles, the first listed here counts.
roles:
  # A lead gets the refund tool only on a turn with "requestType": "refund".
  lead: {persona: support, requestTypes: {refund: refunds}, dataScope: all}
  customer: {persona: support}

tools:
  search_help:
    description: Search the help centre
    parameters:
      type: object
      properties: {query: {type: string}}
      required: [query]
  read_order:
    description: Read one order, with its delivery status
    parameters:
      type: object
      properties: {id: {type: string, pattern: '^ORD-[0-9]+$'}}
      required: [id]
    # Filled from the token and hidden from the model, which so cannot ask as someone else.
    userArgument: user_id
  open_ticket:
    description: Pass a problem to the staff
    parameters:
      type: object
      properties: {summary: {type: string}, contact: {type: string}}
      required: [summary]
    userArgument: user_id
  refund_order:
    description: Refund an order, in rupiah
    # A call outside the schema is denied before any tool runner sees it.
    parameters:
      type: object
      properties:
        id: {type: string}
        amount: {type: integer, minimum: 1, maximum: 5000000}
      required: [id, amount]
      additionalProperties: false
