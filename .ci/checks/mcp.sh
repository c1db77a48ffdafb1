#!/usr/bin/env bash
# Runs the built-in tool runner, inside serve and alone, against MCP servers written with the
# official Python and TypeScript SDKs, and against an endpoint that uses the Standard Webhooks library.
set -euo pipefail
source deploy/clients/lib.sh

cp "$root"/.ci/checks/mcp/* .
echo '{}' >package.json
npm install @modelcontextprotocol/sdk@1.32.3 zod@4.6.7 &
installing=$!
install_python mcp==2.4.1 standardwebhooks==1.0.0
wait $installing

TICKET_SECRET=$(head -c 32 /dev/urandom | base64)
export TICKET_SECRET
venv/bin/python server.py http >python.log 2>&1 &
node server.mjs http >typescript.log 2>&1 &
venv/bin/python endpoint.py >endpoint.log 2>&1 &
address='http://127\.0\.0\.1:[0-9]+'
cat >turnfold.yaml <<END
privacy: {redaction: "off"}
personas:
  default: {allowedTools: [python_stdio, python_http, typescript_stdio, typescript_http, ticket]}
tools:
  ticket: {url: "$(await endpoint.log "$address")", secretEnv: TICKET_SECRET}
mcpServers:
  python-stdio: {command: [venv/bin/python, server.py, stdio]}
  typescript-http: {url: "$(await typescript.log "$address")/mcp"}
END
cat >tools.yaml <<END
mcpServers:
  python-http: {url: "$(await python.log "$address")/mcp"}
  typescript-stdio: {command: [node, server.mjs, stdio]}
END
serve turnfold.yaml
TURNFOLD_TOKEN=$("$TURNFOLD" token --scope tool) "$TURNFOLD" tools --dir nowhere --config tools.yaml >tools.log 2>&1 &
await serve.log '"tool":"python_stdio".*waiting for calls'
await tools.log '"tool":"python_http".*waiting for calls'
await tools.log '"tool":"typescript_stdio".*waiting for calls'

TURNFOLD_TOKEN=$("$TURNFOLD" token --scope channel --scope worker) venv/bin/python chat.py
"$TURNFOLD" replay --verify
