package client

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nuid"

	"github.com/turnfold/turnfold/events"
)

// requestTimeout is how long one request to the broker waits for its answer.
const requestTimeout = 3 * time.Second

// JetStream's error codes for a stream that is full or a message that it will never take.
const (
	errCodeAccountFull jetstream.ErrorCode = 10002
	errCodeServerFull  jetstream.ErrorCode = 10023
	errCodeStoreFailed jetstream.ErrorCode = 10077
)

// isOverload reports whether the broker asked the whole connection to slow down.
func isOverload(err error) bool {
	fault, ok := errors.AsType[*jetstream.APIError](err)
	return ok && fault.Code == http.StatusTooManyRequests
}

// fill makes msg carry the command. It sets no Nats-Msg-Id: the broker would
// compare that across users, and the processor already ignores a user's repeated id.
func (o *outgoing) fill(msg *nats.Msg) *nats.Msg {
	msg.Subject, msg.Data = o.subject, o.body
	msg.Header.Set(events.AuthorizationHeader, o.authorization)
	msg.Header.Del(events.TraceHeader)
	if o.trace != "" {
		msg.Header.Set(events.TraceHeader, o.trace)
	}
	return msg
}

// publishOne makes one attempt. Only [ErrUnconfirmed] is worth another.
func publishOne(conn *nats.Conn, o *outgoing) (err error) {
	o.seq, err = confirm(conn, o.fill(nats.NewMsg("")), min(requestTimeout, max(time.Until(o.deadline), 100*time.Millisecond)))
	return err
}

// publishBatch stores all of batch or none, with one round trip and one fsync.
func publishBatch(conn *nats.Conn, batch []*outgoing) error {
	if !conn.IsConnected() {
		return nats.ErrDisconnected
	}
	// The connection copies a message as it publishes, so one serves them all.
	msg := &nats.Msg{Header: nats.Header{"Nats-Batch-Id": {nuid.Next()}}}
	for i, o := range batch {
		o.fill(msg).Header.Set("Nats-Batch-Sequence", strconv.Itoa(i+1))
		if i == len(batch)-1 {
			break
		}
		if err := conn.PublishMsg(msg); err != nil {
			return err
		}
	}
	msg.Header.Set("Nats-Batch-Commit", "1")
	last, err := confirm(conn, msg, requestTimeout)
	if err != nil {
		return err
	}
	for i, o := range batch {
		o.seq = last - uint64(len(batch)-1-i)
	}
	return nil
}

// confirm publishes msg and returns the sequence that the stream gave it.
func confirm(conn *nats.Conn, msg *nats.Msg, timeout time.Duration) (seq uint64, err error) {
	if conn.IsReconnecting() {
		// The connection would buffer a copy for every attempt.
		return 0, fmt.Errorf("%w: %w", ErrUnconfirmed, nats.ErrDisconnected)
	}
	reply, err := conn.RequestMsg(msg, timeout)
	switch {
	case errors.Is(err, nats.ErrConnectionClosed):
		return 0, closedError(conn)
	case errors.Is(err, nats.ErrMaxPayload):
		return 0, events.Reject(events.CodeTooLarge, "the command is over the broker's payload limit of %d bytes; shorten it", conn.MaxPayload())
	case errors.Is(err, nats.ErrNoResponders):
		return 0, fmt.Errorf("%w: no inbox is listening; check that turnfold serve runs, in this namespace", ErrUnconfirmed)
	case err != nil && denied(conn, msg.Subject):
		return 0, events.Reject(events.CodeForbidden, "the broker does not let this connection send for that user; use that user's token or a channel's")
	case err != nil:
		return 0, fmt.Errorf("%w: %w", ErrUnconfirmed, err)
	}

	var ack struct {
		Seq   uint64              `json:"seq"`
		Error *jetstream.APIError `json:"error"`
	}
	if err := json.Unmarshal(reply.Data, &ack); err != nil || ack.Error == nil && ack.Seq == 0 {
		return 0, fmt.Errorf("%w: %w", ErrUnconfirmed, jetstream.ErrInvalidJSAck)
	}
	switch fault := ack.Error; {
	case fault == nil:
		return ack.Seq, nil
	case fault.Code == 400, fault.ErrorCode == errCodeStoreFailed, fault.ErrorCode == errCodeAccountFull, fault.ErrorCode == errCodeServerFull:
		return 0, fmt.Errorf("%w: %w", ErrRefused, fault)
	default: // an election or an overload
		return 0, fmt.Errorf("%w: %w", ErrUnconfirmed, fault)
	}
}

// denied reports whether the broker's last complaint was about subject. NATS
// answers a forbidden publish or subscription in no other way.
func denied(conn *nats.Conn, subject string) bool {
	err := conn.LastError()
	return errors.Is(err, nats.ErrPermissionViolation) && strings.Contains(err.Error(), strconv.Quote(subject))
}

func closedError(conn *nats.Conn) error {
	if cause := conn.LastError(); cause != nil {
		return fmt.Errorf("%w: %w", ErrClosed, cause)
	}
	return ErrClosed
}
