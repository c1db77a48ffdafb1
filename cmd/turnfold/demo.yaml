conversation:
  idleTimeoutMinutes: 0.05 # three seconds, so that the demo can show an idle close
personas:
  support:
    systemPrompt: You help the customers of a web shop. Be brief.
    allowedTools: [find_order, send_invoice, cancel_order, handoff_to_human]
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
  cancel_order:
    description: Cancel an order
    parameters: {type: object, properties: {id: {type: string}}, required: [id]}
    approval: agent
