package store

import (
	"github.com/nats-io/nats.go/jetstream"

	"github.com/turnfold/turnfold/events/client"
)

// api returns the subject of a JetStream request such as "STREAM.INFO.NAME".
func (s *JetStream) api(request string) string { return client.APIPrefix(s.conn) + request }

// destination is where to publish a message so that it is stored under subject. A bucket's
// subjects do not cross a leaf node, unless they go through the domain's API.
func (s *JetStream) destination(subject string) string {
	if s.bucket && client.APIPrefix(s.conn) != jetstream.DefaultAPIPrefix {
		return s.api(subject)
	}
	return subject
}
