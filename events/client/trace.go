package client

import "context"

type traceKey struct{}

// WithTrace makes the commands sent with the returned context carry a W3C
// traceparent. Their events carry it on, and so do the answers to those.
func WithTrace(ctx context.Context, traceparent string) context.Context {
	if traceparent == "" {
		return ctx
	}
	return context.WithValue(ctx, traceKey{}, traceparent)
}

// Trace returns the traceparent of a context, which in a handler is its event's, or "".
func Trace(ctx context.Context) string {
	traceparent, _ := ctx.Value(traceKey{}).(string)
	return traceparent
}
