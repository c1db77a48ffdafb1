#!/usr/bin/env bash
# Type-checks the console's script, and drives the console of $TURNFOLD in Chromium.
set -euo pipefail

web=$PWD/processor/internal/api/console/web
cp -r processor/test/console "$TOOLS"
cd "$TOOLS/console"
command -v chromium >/dev/null || { apt-get update -qq && apt-get install -y -qq --no-install-recommends chromium; } >/dev/null
npm install --ignore-scripts --silent --no-audit --no-fund

node_modules/.bin/tsc -p "$web"
CHROMIUM=${CHROMIUM:-$(command -v chromium)} node --test --test-concurrency=1 --test-reporter=spec ./*.test.mjs
