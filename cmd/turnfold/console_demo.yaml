channels: [web, whatsapp]
conversation:
  idleTimeoutMinutes: 720 # the samples stay as they are while you look around
  handoffTimeoutMinutes: 720
  approvalTimeoutMinutes: 720
personas:
  support:
    systemPrompt: You help the customers of a web shop. Be brief, and never promise what you have not checked.
    allowedTools: [find_order, send_invoice, refund_order, handoff_to_human]
  backoffice:
    systemPrompt: You help the shop's staff with any customer's orders.
    allowedTools: [find_order, refund_order]
roles:
  customer: {persona: support}
  staff: {persona: backoffice, dataScope: all}
defaultPersona: support
auth: {defaultRole: customer, defaultLocale: en}
tools:
  find_order:
    description: Look up one of the customer's orders
    parameters: {type: object, properties: {id: {type: string}}, required: [id]}
  send_invoice:
    description: Email an order's invoice
    parameters: {type: object, properties: {id: {type: string}, to: {type: string}}, required: [id, to]}
  refund_order:
    description: Refund an order
    parameters: {type: object, properties: {id: {type: string}}, required: [id]}
    approval: agent
