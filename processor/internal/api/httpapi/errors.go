package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/processor/internal/access/issuers"
	"github.com/turnfold/turnfold/processor/internal/api/feed"
	"github.com/turnfold/turnfold/processor/internal/api/live"
	"github.com/turnfold/turnfold/processor/internal/commit/partition"
	"github.com/turnfold/turnfold/processor/internal/query"
)

// apiError is an error as a client gets it, in OpenAI's form.
type apiError struct {
	status  int
	Message string  `json:"message" jsonschema:"What is wrong, and what to do."`
	Type    string  `json:"type"`
	Param   *string `json:"param" jsonschema:"The field, parameter or header at fault."`
	Code    string  `json:"code" jsonschema:"A stable word, such as a rejection's code."`
}

// errorBody is the body of every JSON error.
type errorBody struct {
	Error apiError `json:"error"`
}

func (e *apiError) Error() string { return e.Message }

// ErrStopping is the cause with which an instance that stops must end its requests' context.
var ErrStopping error = refuse(http.StatusServiceUnavailable, "stopping", "this instance is stopping; the turn goes on, so resume the stream or read the history")

var (
	errTokenExpired = events.Reject(events.CodeUnauthenticated, "the token has expired; get a new one, then resume the stream or read the history")
	errOverloaded   = refuse(http.StatusTooManyRequests, "overloaded", "Turnfold has more turns waiting than it can work off; send it again in a second")
	errNoWorker     = refuse(http.StatusServiceUnavailable, "no-worker",
		`no worker is running to answer; start "turnfold serve" with --model, or run "turnfold worker"`)
)

var rejectionStatus = map[events.Code]int{
	events.CodeTooLarge:        http.StatusRequestEntityTooLarge,
	events.CodeUnauthenticated: http.StatusUnauthorized,
	events.CodeForbidden:       http.StatusForbidden,
	events.CodeRateLimited:     http.StatusTooManyRequests,
	events.CodeSuperseded:      http.StatusConflict,
	events.CodeAlreadyAnswered: http.StatusConflict,
	events.CodeIDReused:        http.StatusConflict,
	events.CodeUnknownCall:     http.StatusNotFound,
	events.CodeUnknownTurn:     http.StatusNotFound,
	events.CodeUnavailable:     http.StatusServiceUnavailable,
}

// knownErrors are the faults of other packages that a client can act on.
var knownErrors = []struct {
	cause error
	*apiError
}{
	{issuers.ErrKeysUnavailable, unavailable("the keys of the token's issuer are not available yet; try again shortly")},
	{client.ErrRefused, refuse(http.StatusTooManyRequests, "inbox-full", "the inbox is full, or this user has too many commands waiting; try again later")},
	{client.ErrUnconfirmed, unavailable("the broker did not confirm the command; send it again with the same Idempotency-Key")},
	{partition.ErrQuarantined, unavailable("this user's data needs an operator; try again later")},
	{query.ErrUnavailable, unavailable(query.ErrUnavailable.Error())},
	{live.ErrNoOwner, unavailable("no instance is working on this user's conversations just now; a stored turn goes on once one is, so read the history later")},
	{live.ErrRetracted, refuse(http.StatusBadGateway, "answer-restarted", "the answer broke off and was begun again; discard this text, then resume or read the history")},
	{feed.ErrTooSlow, refuse(http.StatusServiceUnavailable, "too-slow", "the reader fell too far behind; connect again with Last-Event-ID")},
	{feed.ErrFuture, refuse(http.StatusBadRequest, string(events.CodeInvalid), "Last-Event-ID names no event of this installation; connect without it")},
}

func refuse(status int, code, format string, args ...any) *apiError {
	e := &apiError{status: status, Code: code, Message: fmt.Sprintf(format, args...), Type: "invalid_request_error"}
	switch {
	case status == http.StatusUnauthorized:
		e.Type = "authentication_error"
	case status == http.StatusForbidden:
		e.Type = "permission_error"
	case status == http.StatusTooManyRequests:
		e.Type = "rate_limit_error"
	case status >= http.StatusInternalServerError:
		e.Type = "server_error"
	}
	return e
}

// about names the field at fault.
func (e *apiError) about(param string) *apiError {
	if param != "" {
		e.Param = &param
	}
	return e
}

func invalid(param, format string, args ...any) *apiError {
	return refuse(http.StatusBadRequest, string(events.CodeInvalid), format, args...).about(param)
}

func unsupported(param, format string, args ...any) *apiError {
	return refuse(http.StatusBadRequest, "unsupported", format, args...).about(param)
}

func forbidden(format string, args ...any) *apiError {
	return refuse(http.StatusForbidden, string(events.CodeForbidden), format, args...)
}

func notFound(format string, args ...any) *apiError {
	return refuse(http.StatusNotFound, "not-found", format, args...)
}

func unavailable(message string) *apiError {
	return refuse(http.StatusServiceUnavailable, string(events.CodeUnavailable), "%s", message)
}

// explain turns any error into one for the client. An unforeseen one is logged, not shown.
func (s *Server) explain(r *request, err error) *apiError {
	if ended := r.ctx.Err(); ended != nil && errors.Is(err, ended) {
		err = context.Cause(r.ctx)
	}
	if e, ok := errors.AsType[*apiError](err); ok {
		return e
	}
	if rejection, ok := errors.AsType[*events.Rejection](err); ok {
		status, listed := rejectionStatus[rejection.Code]
		if !listed {
			status = http.StatusBadRequest
		}
		return refuse(status, string(rejection.Code), "%s", rejection.Message)
	}
	switch { // these say what is wrong in their own words
	case errors.Is(err, query.ErrForbidden):
		return forbidden("%s", err)
	case errors.Is(err, query.ErrNotFound):
		return notFound("%s", err)
	case errors.Is(err, query.ErrInvalid):
		return invalid("", "%s", err)
	}
	for _, known := range knownErrors {
		if errors.Is(err, known.cause) {
			return known.apiError
		}
	}
	if r.ctx.Err() == nil {
		s.Log.Warn().Err(err).Str("route", r.Pattern).Msg("could not answer an HTTP request")
	}
	return unavailable("Turnfold could not read or reach its store; try again, and see the server's log if it lasts")
}

func (r *request) writeError(e *apiError, plain bool) {
	header := r.w.Header()
	// OpenAI's SDKs repeat these by themselves under a new id, which would be a second turn.
	if r.stored || e.status == http.StatusConflict {
		header.Set("X-Should-Retry", "false")
	}
	switch e.status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests:
		header.Set("Retry-After", "1")
	}
	if plain {
		r.write(e.status, "text/plain; charset=utf-8", []byte(e.Message))
		return
	}
	_ = r.writeJSON(e.status, errorBody{*e}) // strings always encode
}
