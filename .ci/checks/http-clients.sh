#!/usr/bin/env bash
# Runs real clients, the example page and a fuzzer against the HTTP API of $TURNFOLD, with a scripted model.
set -euo pipefail

cp -r processor/test/clients deploy/clients/usechat "$TOOLS"
cd "$TOOLS"
started=()
trap 'kill "${started[@]}" 2>/dev/null || true' EXIT

# both runs two commands side by side, and fails if either does.
both() {
	"$1" &
	local first=$!
	"$2"
	wait "$first"
}

# first_match waits for a process to write a line that matches, and prints the match.
first_match() {
	until grep -m1 -o "$3" "$2" | head -1 | grep .; do
		kill -0 "$1" || { cat "$2" >&2; exit 1; }
		sleep 0.1
	done
}

compile_go() { (cd clients/go && go test -c -vet=off -gcflags='github.com/openai/...=-N -l' -o ../go.test); }

install() {
	command -v chromium >/dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium; } >/dev/null
	python3 -m venv venv
	venv/bin/pip install --quiet --disable-pip-version-check --no-compile openai==3.77.0 openai-agents==0.30.0 schemathesis==4.32.5
	(cd clients && npm install --ignore-scripts --silent --no-audit --no-fund)
	(cd usechat && npm install --ignore-scripts --silent --no-audit --no-fund && npm run --silent build)
}

both compile_go install

node clients/model.mjs usechat >model.log 2>&1 &
started+=($!)
MODEL=$(first_match $! model.log 'http://[0-9.:]*')
cat >turnfold.yaml <<END
api: {allowedOrigins: ["$MODEL"]}
personas: {shop: {allowedTools: [refund]}}
defaultPersona: shop
tools: {refund: {approval: user}}
conversation: {retrieval: {enabled: false}}
END
"$TURNFOLD" serve --dir data --config turnfold.yaml --listen 127.0.0.1:0 --http 127.0.0.1:0 --api 127.0.0.1:0 \
	--model scripted --model-url "$MODEL/v1" >serve.log 2>&1 &
started+=($!)
API=$(first_match $! serve.log 'API is at http://[0-9.]*:[0-9]*')
API=${API##* }
token() { "$TURNFOLD" token --dir data "$@"; }
USER_TOKEN=$(token --user ayu)
CHANNEL_TOKEN=$(token --scope channel)
TOOL_TOKEN=$(token --scope tool)
CHROMIUM=$(command -v chromium)
export API MODEL USER_TOKEN CHANNEL_TOKEN TOOL_TOKEN CHROMIUM OPENAI_AGENTS_DISABLE_TRACING=true

run_clients() {
	clients/go.test
	(cd clients && ../venv/bin/python -m unittest test_python && node --test --test-reporter=spec ./*.test.mjs)
}

# Two routes stream without end, so the fuzzer cannot wait for them.
fuzz() {
	curl --fail --silent --output /dev/null "$API/api/commands" --header "Authorization: Bearer $CHANNEL_TOKEN" --header "X-Turnfold-User: fuzzer" \
		--data '{"type":"turn","role":"user","content":"A session to find"}'
	venv/bin/schemathesis run "$API/api/openapi.json" --url "$API" --exclude-path /api/events --exclude-path /api/watch \
		--seed 1 --max-examples 40 --no-color \
		--header "Authorization: Bearer $(token --scope channel --scope agent --scope ops --scope worker --scope tool)" \
		--header "X-Turnfold-User: fuzzer" --request-timeout 60 --suppress-health-check all --phases examples,coverage,fuzzing \
		--checks not_a_server_error,content_type_conformance,response_schema_conformance,ignored_auth >fuzz.log 2>&1 || { cat fuzz.log; return 1; }
	grep -A3 'Test cases' fuzz.log
}

both fuzz run_clients
