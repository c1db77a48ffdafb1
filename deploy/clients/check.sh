#!/usr/bin/env bash
# Type-checks the example clients and runs them against a built binary:
#   deploy/clients/check.sh path/to/turnfold
# Needs Go, Python 3.11 and Node 20. Packages go to a temporary folder.
set -euo pipefail

TURNFOLD=${1:?usage: check.sh path/to/turnfold}
source "$(dirname "$0")/lib.sh"
clients=$root/deploy/clients

cp -R "$clients/python" "$clients/typescript" .
install_typescript typescript &
installing=$!
(cd "$clients" && go build -o "$work/example" ./go)
install_python ruff==0.17.8 mypy==2.5.0 httpx==0.28.1
venv/bin/ruff check python
venv/bin/ruff format --check python
venv/bin/mypy --strict python
wait $installing
(cd typescript && npm run --silent build)

serve "$clients/../configs/support.yaml"
WORKER_TOKEN=$("$TURNFOLD" token --scope worker)
TOOL_TOKEN=$("$TURNFOLD" token --scope tool)
CHANNEL_TOKEN=$("$TURNFOLD" token --scope channel)
export WORKER_TOKEN TOOL_TOKEN CHANNEL_TOKEN

./example >go.log 2>&1
await go.log 'ORD-7731 of ayu ships today'

venv/bin/python python/echo_model.py >model.log 2>&1 &
model=$(await model.log 'http://.*')
TURNFOLD_TOKEN=$WORKER_TOKEN OPENAI_BASE_URL=$model OPENAI_API_KEY=none MODEL=echo venv/bin/python python/worker.py >worker.log 2>&1 &
TURNFOLD_TOKEN=$CHANNEL_TOKEN node typescript/dist/channel.js <<<'auth0|名前.1: Write to budi@example.com' >channel.log 2>&1 &
await channel.log 'reply for "auth0\|名前.1": "You said: Write to budi@example.com"'
