#!/usr/bin/env bash
# Type-checks the example clients and runs them against a built binary:
#   deploy/clients/check.sh path/to/turnfold
# Needs Go, Python 3.11 and Node 20. Packages go to a temporary folder.
set -euo pipefail

turnfold=$(realpath "${1:?usage: check.sh path/to/turnfold}")
clients=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
finish() {
	local status=$?
	((status == 0)) || tail -n 20 "$work"/*.log >&2 || true
	jobs -p | xargs kill 2>/dev/null || true
	wait
	rm -rf "$work"
}
trap finish EXIT

# await FILE PATTERN prints the first match, or fails after 30 seconds.
await() {
	for _ in {1..300}; do
		grep -s -o -m 1 -E "$2" "$1" && return
		sleep 0.1
	done
	echo "$1 never showed $2" >&2
	return 1
}

(cd "$clients" && go build -o "$work/example" ./go)
cp -R "$clients/python" "$clients/typescript" "$work"
cd "$work"
python3 -m venv venv
venv/bin/pip install --quiet --disable-pip-version-check -r python/requirements.txt ruff==0.17.8 mypy==2.5.0
venv/bin/ruff check python
venv/bin/ruff format --check python
venv/bin/mypy --strict python
(cd typescript && npm install --silent --no-audit --no-fund && npm run --silent build)

"$turnfold" serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --config "$clients/../configs/support.yaml" >serve.log 2>&1 &
TURNFOLD_NATS=$(await serve.log 'nats://127\.0\.0\.1:[0-9]+')
WORKER_TOKEN=$("$turnfold" token --scope worker)
TOOL_TOKEN=$("$turnfold" token --scope tool)
CHANNEL_TOKEN=$("$turnfold" token --scope channel)
export TURNFOLD_NATS WORKER_TOKEN TOOL_TOKEN CHANNEL_TOKEN

./example >go.log 2>&1
await go.log 'ORD-7731 of ayu ships today'

venv/bin/python python/echo_model.py >model.log 2>&1 &
model=$(await model.log 'http://.*')
TURNFOLD_TOKEN=$WORKER_TOKEN OPENAI_BASE_URL=$model OPENAI_API_KEY=none MODEL=echo venv/bin/python python/worker.py >worker.log 2>&1 &
TURNFOLD_TOKEN=$CHANNEL_TOKEN node typescript/dist/channel.js <<<'auth0|名前.1: Write to budi@example.com' >channel.log 2>&1 &
await channel.log 'reply for "auth0\|名前.1": "You said: Write to budi@example.com"'
