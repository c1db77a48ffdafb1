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
	// CodeUnavailable means that the user is set aside until an operator rebuilds their state.
	CodeUnavailable Code = "unavailable"
)

func (c Code) Error() string { return string(c) }

// Rejection is the reason that a command changed nothing.
type Rejection struct {
	Code Code
	// Message says what to do. It is logged and stored, so it must hold no user text.
	Message string
}

// Reject makes a rejection with a formatted message.
func Reject(code Code, format string, args ...any) *Rejection {
	return &Rejection{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (r *Rejection) Error() string { return string(r.Code) + ": " + r.Message }

// Unwrap returns the code.
func (r *Rejection) Unwrap() error { return r.Code }
