#!/usr/bin/env bash
# Checks each deployment file with its own tool, and names the tools that are not installed.
set -euo pipefail

cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

have() {
	"$@" >/dev/null 2>&1 || { echo "skipped: no $1" && false; }
}

if have hadolint --version; then
	hadolint Dockerfile
fi
compose=(docker compose)
command -v docker-compose >/dev/null && compose=(docker-compose)
if have "${compose[@]}" version; then
	./make-env.sh >"$work/env"
	"${compose[@]}" --env-file "$work/env" --profile '*' config --quiet
fi
if have helm version; then
	helm lint --strict helm/turnfold
	helm lint --strict helm/turnfold --set worker.enabled=true,podMonitor.enabled=true,nats.caSecret=ca,nats.domain=hub,api.tlsSecret=tls --set-file config=configs/support.yaml
fi
if have promtool --version; then
	promtool check rules monitoring/alerts.yaml
	promtool test rules monitoring/alerts_test.yaml
	# promtool reads the dashboard's queries as recording rules.
	{
		echo 'groups: [{name: dashboard, rules: ['
		grep -o '"expr": .*, "legendFormat"' monitoring/dashboard.json |
			sed 's/[$]__rate_interval/5m/g; s/"legendFormat"$//' | awk '{print "{" $0 "record: query" NR "},"}'
		echo ']}]'
	} >"$work/dashboard.yaml"
	promtool check rules "$work/dashboard.yaml"
fi
if have npm --version; then
	cp schemas/*.json schemas/asyncapi.yaml "$work"
	cd "$work"
	npm install --prefix . --silent --no-audit --no-fund --ignore-scripts @asyncapi/parser@3.6.6
	node --input-type=module --eval '
		import { Parser, fromFile } from "@asyncapi/parser";
		const { document, diagnostics } = await fromFile(new Parser(), "asyncapi.yaml").parse();
		const faults = diagnostics.filter((d) => d.severity <= 1);
		if (!document || faults.length) throw new Error(JSON.stringify(faults, null, 2));
		console.log("asyncapi.yaml is valid");'
fi
