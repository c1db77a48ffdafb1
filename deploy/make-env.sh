#!/bin/sh
# Prints fresh secrets for compose.yaml: (umask 077; ./make-env.sh > .env)
set -eu

# NATS reads a variable as configuration, where a value that starts with a digit is a number.
for name in PROCESSOR_PASSWORD CHANNEL_PASSWORD WORKER_PASSWORD TOOL_PASSWORD AGENT_PASSWORD OPS_PASSWORD ROUTE_PASSWORD STORE_KEY; do
	secret=$(openssl rand -hex 32)
	echo "NATS_$name=s$secret"
done
for name in SIGNING MASTER STORE; do
	secret=$(openssl rand -hex 32)
	echo "TURNFOLD_${name}_KEY=$secret"
done
