// Package admin is the command line's way into the processor's internal
// packages: the operators' calls with their types, and the local signing key.
// It only gives names to what is defined there, and is not a public API.
package admin

import "github.com/turnfold/turnfold/processor/internal/api/ops/rpc"

// Caller makes operators' calls over NATS.
type Caller = rpc.Caller

var (
	// ErrNoAnswer means that no instance answered a call.
	ErrNoAnswer = rpc.ErrNoAnswer
	// Lenient are the JSON options for a call's results.
	Lenient = rpc.Lenient
)
