# Shared by the checks that run the Python and TypeScript packages against $TURNFOLD.
# Sourcing it moves to a temporary folder, which is removed at the exit.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
TURNFOLD=$(realpath "$TURNFOLD")
export TURNFOLD PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_QUIET=1
export npm_config_loglevel=error npm_config_audit=false npm_config_fund=false npm_config_prefer_offline=true
work=$(mktemp -d)
finish() {
	local status=$?
	((status == 0)) || tail -n 40 "$work"/*.log >&2 || true
	jobs -p | xargs kill 2>/dev/null || true
	wait
	rm -rf "$work"
}
trap finish EXIT
cd "$work"

# await FILE PATTERN prints the first match, or fails after a minute.
await() {
	for _ in {1..600}; do
		grep -s -o -m 1 -E "$2" "$1" && return
		sleep 0.1
	done
	echo "$1 never showed $2" >&2
	return 1
}

# serve CONFIG starts a processor in the current folder, and sets $TURNFOLD_NATS.
serve() {
	unset TURNFOLD_NATS # or it would not embed a broker
	"$TURNFOLD" serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --api 127.0.0.1:0 --config "$1" >serve.log 2>&1 &
	TURNFOLD_NATS=$(await serve.log 'nats://127\.0\.0\.1:[0-9]+')
	export TURNFOLD_NATS
}

# install_python [PACKAGE...] builds the package's archive, and installs it in venv.
install_python() {
	python3 -m venv --without-pip venv
	python3 -m pip wheel --no-deps --wheel-dir wheels "$root/events/client/python"
	python3 -m pip --python venv/bin/python install --no-compile wheels/*.whl nats-py==2.17.0 "$@"
}

# install_typescript FOLDER builds the package's archive with tsc, and installs it in the project in FOLDER.
install_typescript() {
	mkdir package
	cp -R "$root"/events/client/typescript/{package.json,tsconfig.json,src} package
	(cd package && npm install --ignore-scripts && npm pack)
	(cd "$1" && npm install "$work"/package/turnfold-*.tgz @nats-io/transport-node@3.4.0)
}
