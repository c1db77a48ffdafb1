conversation:
  idleTimeoutMinutes: 0.05 # three seconds, so that the demo can show an idle close
personas:
  support:
    systemPrompt: You help the customers of a web shop. Be brief.
    allowedTools: [find_order, send_invoice]
roles:
  customer: {persona: support}
tools:
  find_order:
    description: Look up one of the customer's orders
    parameters: {type: object, properties: {id: {type: string}}, required: [id]}
    userArgument: customer
  send_invoice:
    description: Email an order's invoice
    parameters: {type: object, properties: {id: {type: string}, to: {type: string}}, required: [id, to]}
