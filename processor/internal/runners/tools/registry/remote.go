package registry

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/identity"
	"github.com/turnfold/turnfold/processor/internal/runners/tools"
)

// Verifier checks a token.
type Verifier func(token string, at time.Time) (*identity.Principal, error)

// Answer passes the reports of runners in other processes to accept, until ctx ends. One instance gets each.
func Answer(ctx context.Context, conn *nats.Conn, namespace events.Namespace, verify Verifier, accept tools.Reporter) error {
	subscription, err := conn.QueueSubscribe(tools.ReportSubject(namespace), "processors", func(m *nats.Msg) {
		// The processor's connection could write to any subject that a caller named.
		if !strings.HasPrefix(m.Reply, "_") || strings.HasPrefix(m.Reply, conn.Opts.InboxPrefix+".") {
			return
		}
		var assignment tools.Assignment
		report, err := read(m, verify)
		if err == nil {
			assignment, err = accept(ctx, report)
		}
		if err != nil {
			assignment.Error = err.Error()
		}
		body, _ := json.Marshal(assignment) // without one, the runner asks again
		_ = m.Respond(body)
	})
	if err == nil {
		context.AfterFunc(ctx, func() { _ = subscription.Unsubscribe() })
	}
	return err
}

func read(m *nats.Msg, verify Verifier) (report tools.Report, _ error) {
	principal, err := verify(strings.TrimPrefix(m.Header.Get(events.AuthorizationHeader), events.BearerPrefix), time.Now())
	if err != nil {
		return report, err
	}
	if !principal.Kinds.Has(identity.Tool) {
		return report, fmt.Errorf("the token lacks the scope %s", identity.Tool.Scope())
	}
	if err := json.Unmarshal(m.Data, &report); err != nil {
		return report, fmt.Errorf("the report cannot be read: %w", err)
	}
	if report.Runner == "" {
		return report, errors.New("the report does not name its runner")
	}
	return report, nil
}
