package events

// Chunk is a piece of an answer that a model is still writing. A worker publishes it
// as JSON on [Namespace.Chunks], with its token in the [AuthorizationHeader], and waits
// for no acknowledgement. Channels get it as a [Delta]. The whole answer still follows
// as an assistant turn.
type Chunk struct {
	SessionID string `json:"sessionId"`
	// ReplyTo is the causeId of the window being answered.
	ReplyTo string `json:"replyTo"`
	// Attempt starts at 1. A higher one replaces all the text of a lower one.
	Attempt int `json:"attempt"`
	// Index counts the chunks of one attempt from 0, so that a lost one is noticed.
	Index int `json:"index"`
	// Text is as the model wrote it, with placeholders.
	Text string `json:"text"`
}
