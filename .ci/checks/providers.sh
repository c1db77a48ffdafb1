#!/usr/bin/env bash
# Reads the built-in worker's requests, and the streams that it is tested with, with OpenAI's and Anthropic's own Go SDKs.
set -euo pipefail
cd events/client/provider/sdkcheck
# Unoptimized, the SDKs compile faster.
go test -vet=off -gcflags='github.com/...=-N -l' ./...
