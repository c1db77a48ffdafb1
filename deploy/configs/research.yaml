# yaml-language-server: $schema=../schemas/config.schema.json
# A research assistant: long sessions, slow tools, a long memory.

conversation:
  maxTurnsPerSession: 500
  # Reading a paper takes a while, and should not end the session.
  idleTimeoutMinutes: 240
  toolTimeoutSeconds: 600
  # A worker's model rewrites each summary later. Until then, the extractive one serves.
  summarizer: worker
  # The margin leaves room for a model whose tokenizer counts more than o200k_base.
  window: {maxTokens: 64000, safetyMargin: 0.1}
  # Evicting twenty turns at once keeps the provider's prompt cache valid in between.
  history: {maxTurns: 40, step: 20}
  retrieval: {maxResults: 8}
  # Research wanders: report a change of topic, but leave the history alone.
  topicSwitch: {action: none}

auth:
  defaultRole: researcher
  defaultLocale: en

# Expired conversations go to an object store, redacted and with no link to their user.
retention: {journalDays: 90, memoryDays: 730, onExpiry: archive}

personas:
  # No roles section is needed: a role takes the persona of its own name.
  researcher:
    systemPrompt: |
      You are a careful research assistant. Search before you answer, name the
      source of each claim, and say so when the sources disagree or are silent.
    temperature: 0.2
    allowedTools: [search_papers, fetch_page]

tools:
  search_papers:
    description: Search titles and abstracts
    parameters:
      type: object
      properties:
        query: {type: string}
        since: {type: integer, description: Earliest year}
      required: [query]
  # A long result leaves a preview in the window, and the model can read on from there.
  fetch_page:
    description: Fetch a page as text
    parameters:
      type: object
      properties: {url: {type: string, pattern: '^https://'}}
      required: [url]
