// Package events is Turnfold's wire protocol: the commands that clients send,
// the events that the processor answers with, and the NATS names that carry both.
//
// A [Command] is JSON published on [Namespace.In] with a bearer token in the
// [AuthorizationHeader]. It yields zero or more [Event] values on
// [Namespace.Out], in its user's order. A command that cannot be accepted
// yields one event of type [Rejected] and changes nothing.
//
// The package does no I/O. Package client sends and receives these types.
package events
