package events

// ChunkStatus is the processor's response to a [Chunk] with Attempt 0 that is sent as a
// request. Such a chunk has no text: it asks whether the window is worth a model call.
// When the processor is not sure, it does not respond.
type ChunkStatus struct {
	// Awaited is false if an answer to the window would be rejected.
	Awaited bool `json:"awaited"`
}
