package tools

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

// ConsumerPrefix starts the name of each durable consumer that a runner reads.
const ConsumerPrefix = events.ToolsConsumer + "-run-"

// Consumer names the durable consumer that carries one tool's calls.
func Consumer(tool string) string { return ConsumerPrefix + events.Escape(tool) }

// ReportSubject is where a runner outside the processor sends its [Report].
func ReportSubject(namespace events.Namespace) string { return namespace.String() + ".tools" }

// Report tells the processor what a runner can run.
type Report struct {
	// Runner is shared by the copies of one runner. It is empty inside the processor.
	Runner string `json:"runner"`
	// Sources is nil if they have not changed since the last report.
	Sources *Sources `json:"sources,omitzero"`
	// Server names an MCP server whose list of tools has changed, if any, and Tools is that list.
	Server string           `json:"server,omitzero"`
	Tools  map[string]Offer `json:"tools,omitzero"`
}

// Sources are the names of a runner's MCP servers, and of its tools that have a URL.
type Sources struct {
	Servers   []string `json:"servers"`
	Endpoints []string `json:"endpoints"`
}

// Offer is a tool as an MCP server describes it.
type Offer struct {
	Description string         `json:"description,omitzero"`
	Parameters  jsontext.Value `json:"parameters,omitzero"`
	// Problem, unless empty, says why the tool cannot be offered to a model.
	Problem string `json:"problem,omitzero"`
}

// Assignment is the processor's answer to a report.
type Assignment struct {
	// Tools maps each tool that has a consumer to its MCP server, or to "" if it has a URL.
	Tools map[string]string `json:"tools"`
	// TimeoutSeconds is how long the processor waits for a result.
	TimeoutSeconds float64 `json:"timeoutSeconds"`
	// Error, unless empty, says why the report was refused.
	Error string `json:"error,omitzero"`
}

func (a *Assignment) timeout() time.Duration {
	return time.Duration(a.TimeoutSeconds * float64(time.Second))
}

// Reporter passes a report to the processor. Once it has succeeded, the report is stored.
type Reporter func(context.Context, Report) (Assignment, error)

// RemoteReporter reports over NATS. It needs a token of the tool scope.
func RemoteReporter(sdk *client.Client, namespace events.Namespace) Reporter {
	return func(ctx context.Context, report Report) (assignment Assignment, err error) {
		request := nats.NewMsg(ReportSubject(namespace))
		request.Header.Set(events.AuthorizationHeader, events.BearerPrefix+sdk.Token())
		request.Data, err = json.Marshal(report)
		if err != nil {
			return assignment, err
		}
		ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		reply, err := sdk.Conn().RequestMsgWithContext(ctx, request)
		if err != nil {
			return assignment, fmt.Errorf("no processor answers on %s (does turnfold serve run, and may this connection publish there?): %w", request.Subject, err)
		}
		err = json.Unmarshal(reply.Data, &assignment)
		if err == nil && assignment.Error != "" {
			err = errors.New(assignment.Error)
		}
		return assignment, err
	}
}
