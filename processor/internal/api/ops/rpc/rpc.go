// Package rpc carries an operator's calls over plain NATS request and reply.
//
// An answer is a stream of JSON items and then one result. The caller asks for each
// part with a request of its own, so a slow reader slows the work down instead of
// filling a buffer, and an account import needs to allow only one reply a request.
// Every request carries a JWT with the ops scope.
package rpc

import (
	"errors"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

const (
	// moreHeader is on every part but the last. It names the instance to ask for the next.
	moreHeader = "Turnfold-More"
	// answerHeader names an answer in progress.
	answerHeader = "Turnfold-Answer"
	// progressHeader is the share of the work that is done, from 0 to 1.
	progressHeader = "Turnfold-Progress"
	// errorHeader marks a last part whose body is a message in place of a result.
	errorHeader = "Turnfold-Error"
	// temporary is errorHeader's value for a call that is worth repeating.
	temporary = "temporary"

	// The verbs that steer an answer in progress.
	nextVerb, holdVerb, stopVerb = "next", "hold", "stop"

	partBytes = 256 << 10
	// partWait is how long a request waits for a part before it is given an empty one.
	partWait = 250 * time.Millisecond
	// A caller asks to hold its answer this often, and loses it after a longer silence.
	holdEvery, abandonAfter = 2 * time.Second, 15 * time.Second
)

// Lenient are the JSON options for items, which hold what clients sent as it was accepted.
var Lenient = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// Verb is one call, with the types that both ends agree on. Its value is a subject token.
type Verb[Request, Item, Result any] string

// None stands for a request, an item or a result that a verb does not have.
type None struct{}

// subject addresses one instance, or any one if instance is empty.
func subject(namespace events.Namespace, instance, verb string) string {
	if instance == "" {
		return namespace.String() + ".ops." + verb
	}
	return namespace.String() + ".ops." + verb + "." + instance
}

type temporaryError struct{ error }

func (e temporaryError) Unwrap() error { return e.error }

// Temporary marks an error, for the caller too, as one that may pass by itself.
func Temporary(err error) error {
	if err == nil {
		return nil
	}
	return temporaryError{err}
}

// IsTemporary reports whether a call is worth repeating.
func IsTemporary(err error) bool {
	_, ok := errors.AsType[temporaryError](err)
	return ok
}
