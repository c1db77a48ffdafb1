// Package state holds what Turnfold knows about one user, and the fold that
// changes it.
//
// The fold is pure: it reads no clock, does no I/O and draws no random number.
// It has two halves. A decider looks at a [User] and an [Input], changes nothing,
// and writes an [Entry]: the redacted command with every decision that depends on
// something outside its session, such as the topic, the memories or what the session
// inherits. An applier carries an entry out, and emits the events. [Rules.Apply] runs
// both; [Rules.Replay] runs the applier alone, so a session replays exactly even
// when all earlier entries have expired.
//
// An entry is a list of steps followed by a command:
//
//  1. Whatever fell due before the command is a step, at its own due time, so that
//     results never depend on when a timer fired.
//  2. A repeat is ignored, and a command that comes too late is rejected.
//  3. The command is redacted. From here on nothing sees a real value, except to
//     put it back into an event that may hold one.
//  4. Closing sessions to make way for the command gives more steps.
//  5. The command is decided on and applied, by its row of behaviours.
//
// Each step is applied before the next is decided.
//
// A User is not safe for concurrent use. Rules are.
package state
