// Package window keeps the messages of one session and turns them into Chat
// Completions requests that are valid, within budget and cheap to cache.
//
// A request is a [Preamble], which is never cut, followed by a [History]: the
// record of what has left the window, and then the recent messages. A message
// is encoded and counted once, when it joins, so a window is a concatenation.
// The history is valid at all times: a tool call reserves the place of its
// result, and messages leave only as whole exchanges or whole groups of calls.
// What is cut stays cut, which is why each window extends the one before until
// the next eviction.
//
// An exchange is a run of messages in the user's role and the answers and
// results after it. Its user messages, however many, are one turn.
//
// An [Editor] makes every change, and collects as data what the caller must
// keep elsewhere: turns that left, and the bodies of large tool results.
package window
