// Package state holds what Turnfold knows about one user, and the fold that
// changes it.
//
// The fold is pure. [Rules.Apply] takes a [User] and an [Input], which brings
// its own time, and returns the events together with an [Entry] for the journal.
// It reads no clock, does no I/O and draws no random number.
//
// Applying a command has five steps:
//
//  1. Settle whatever fell due before it, each thing at its own due time, so
//     that results never depend on when a timer fired.
//  2. Ignore a repeat, or reject a late arrival. Neither changes anything.
//  3. Redact. From here on no step sees a real value, except to put it back
//     into a reply or an authorized call.
//  4. Open a session if one is needed, closing others to make way.
//  5. Decide and fold.
//
// Every decision that depends on something outside the session, such as the
// topic, the memories or what a session inherits, is written into the entry.
// [Rules.Replay] takes the same path but obeys those decisions, so a session
// replays exactly even when all earlier entries have expired.
//
// A User is not safe for concurrent use. Rules are.
package state
