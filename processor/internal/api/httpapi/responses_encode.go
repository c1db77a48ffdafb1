package httpapi

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/api/live"
)

// responseEncoder builds a response from a log and, if it has a stream, sends each step as an event.
// The same updates always give the same events under the same numbers.
type responseEncoder struct {
	response
	out *eventStream
	// sequence is the next event's number. Those up to after are not sent.
	sequence, after int
	// message is the unfinished one, with text so far.
	message *outputMessage
	text    strings.Builder
}

func newResponseEncoder(name responseName, f *live.Follower) *responseEncoder {
	e := &responseEncoder{response: response{
		ID: name.id(), Background: name.Background, Object: "response", CreatedAt: f.Time.Unix(), Status: statusInProgress,
		Model: cmp.Or(f.RequestType, defaultModel), Conversation: conversationID{name.SessionID}, Metadata: f.Metadata, Fixed: fixedFields,
	}}
	if len(e.Metadata) == 0 {
		e.Metadata = jsontext.Value("{}")
	}
	return e
}

func (e *responseEncoder) start(out *eventStream, after int) {
	e.out, e.after = out, after
	e.send(responseEvent{Type: "response.created", Response: &e.response})
	e.send(responseEvent{Type: "response.in_progress", Response: &e.response})
}

// whole returns the response as some updates leave it. Text that the history will not keep is left out.
func (e *responseEncoder) whole(updates []live.Update) *response {
	for _, u := range updates {
		if u.Kind == live.End && u.Result.Outcome != live.Cancelled && e.message != nil {
			e.Output, e.message = e.Output[:len(e.Output)-1], nil
		}
		e.update(u)
	}
	if e.message != nil {
		e.message.Content = []outputText{textPart(e.text.String())}
	}
	return &e.response
}

func (e *responseEncoder) send(event responseEvent) {
	event.Sequence = e.sequence
	e.sequence++
	if e.out != nil && event.Sequence > e.after {
		e.out.sendJSON(event.Type, &event)
	}
}

func (e *responseEncoder) sendItem(eventType string) {
	last := len(e.Output) - 1
	e.send(responseEvent{Type: eventType, OutputIndex: &last, Item: e.Output[last]})
}

func (e *responseEncoder) sendPart(event responseEvent) {
	event.ItemID, event.OutputIndex, event.ContentIndex = e.message.ID, new(len(e.Output)-1), new(0)
	e.send(event)
}

func (e *responseEncoder) update(u live.Update) {
	switch u.Kind {
	case live.Text:
		if e.message == nil {
			e.message = &outputMessage{Type: "message", ID: answerItemID(u.MessageID), Status: statusInProgress, Role: events.RoleAssistant}
			e.Output = append(e.Output, e.message)
			e.sendItem("response.output_item.added")
			e.sendPart(responseEvent{Type: "response.content_part.added", Part: new(textPart(""))})
		}
		e.text.WriteString(u.Text)
		e.sendPart(responseEvent{Type: "response.output_text.delta", Delta: u.Text, Logprobs: []struct{}{}})
	case live.MessageEnd:
		e.message.Phase = "final_answer"
		if u.Interim {
			e.message.Phase = "commentary"
		}
		e.endMessage(statusCompleted)
	case live.Approval:
		e.Output = append(e.Output, &approvalRequest{"mcp_approval_request", u.Call.ID, "turnfold", u.Call.Name, u.Call.Arguments})
		e.sendItem("response.output_item.added")
		e.sendItem("response.output_item.done")
	case live.End:
		e.end(u.Result)
	}
}

func (e *responseEncoder) endMessage(status string) {
	if e.message == nil {
		return
	}
	part := textPart(e.text.String())
	e.message.Status, e.message.Content = status, []outputText{part}
	e.sendPart(responseEvent{Type: "response.output_text.done", Text: &part.Text, Logprobs: []struct{}{}})
	e.sendPart(responseEvent{Type: "response.content_part.done", Part: &part})
	e.sendItem("response.output_item.done")
	e.message = nil
	e.text.Reset()
}

func (e *responseEncoder) end(result *live.Result) {
	e.endMessage(statusIncomplete)
	e.Usage, e.Turnfold, e.Status = usageOf(result.Usage), endingOf(result), statusIncomplete
	last := "response.incomplete"
	switch {
	case result.Outcome == live.Failed:
		e.endFailed(failureOf(result))
		return
	case result.Outcome == live.Cancelled: // the protocol has no event for it
		e.Status, e.Incomplete = statusCancelled, &incompleteDetails{"cancelled"}
	case result.Outcome == live.Superseded:
		e.Incomplete = &incompleteDetails{"steered"}
	case result.FinishReason == "length":
		e.Incomplete = &incompleteDetails{"max_output_tokens"}
	case result.FinishReason == "content_filter":
		e.Incomplete = &incompleteDetails{"content_filter"}
	default:
		e.Status, e.CompletedAt, last = statusCompleted, new(result.Time.Unix()), "response.completed"
	}
	e.send(responseEvent{Type: last, Response: &e.response})
}

func (e *responseEncoder) endFailed(err *apiError) {
	e.Status, e.Error = statusFailed, &responseError{"server_error", err.Message}
	if err.Type == "rate_limit_error" {
		e.Error.Code = "rate_limit_exceeded"
	}
	e.send(responseEvent{Type: "response.failed", Response: &e.response})
}

// fail sends the error before anything else, so that a client which stops there can resume from its last number.
func (e *responseEncoder) fail(err *apiError) {
	e.sequence = max(e.sequence, e.after+1)
	e.out.sendJSON("error", errorEvent{"error", e.sequence, err.Code, err.Message, err.Param, err})
	e.sequence++
	e.endMessage(statusIncomplete)
	e.endFailed(err)
}
