// Package e2e tests a running instance from the outside, through a real embedded
// NATS server and a plain client.
package e2e
