package events

import "fmt"

// Code says why a command was rejected. Codes are stable, and each is an error
// that [errors.Is] finds in a [Rejection].
type Code string

// The rejection codes.
const (
	CodeInvalid         Code = "invalid"
	CodeTooLarge        Code = "too-large"
	CodeUnauthenticated Code = "unauthenticated"
	CodeForbidden       Code = "forbidden"
	CodeRateLimited     Code = "rate-limited"
	CodeSuperseded      Code = "superseded"
	CodeAlreadyAnswered Code = "already-answered"
	CodeUnknownCall     Code = "unknown-call"
	CodeUnknownTurn     Code = "unknown-turn"
	CodeUnknownChannel  Code = "unknown-channel"
	CodeIDReused        Code = "id-reused"
	// CodeUnavailable means that the user is quarantined until an operator rebuilds their state.
	CodeUnavailable Code = "unavailable"
)

func (c Code) Error() string { return string(c) }

// Rejection is the reason that a command changed nothing.
type Rejection struct {
	Code Code `cbor:"1,keyasint"`
	// Message says what to do. It is logged and stored, so it must hold no user text.
	Message string `cbor:"2,keyasint"`
}

// Reject makes a rejection with a formatted message.
func Reject(code Code, format string, args ...any) *Rejection {
	return &Rejection{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (r *Rejection) Error() string { return string(r.Code) + ": " + r.Message }

// Unwrap returns the code.
func (r *Rejection) Unwrap() error { return r.Code }
