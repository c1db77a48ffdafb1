processor: {partitions: 1, fsync: false}
personas:
  default: {allowedTools: [find, flaky, charge, refund, handoff_to_human]}
tools:
  refund: {approval: user}
