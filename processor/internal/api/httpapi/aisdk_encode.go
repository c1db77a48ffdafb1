package httpapi

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/processor/internal/api/live"
)

// uiChunk is one chunk of a UI message stream. Only types that the AI SDK's versions 6 and 7 share are sent.
type uiChunk struct {
	Type             string         `json:"type"`
	MessageID        string         `json:"messageId,omitzero"`
	Metadata         *uiMetadata    `json:"messageMetadata,omitzero"`
	ID               string         `json:"id,omitzero"`
	Delta            string         `json:"delta,omitzero"`
	ToolCallID       string         `json:"toolCallId,omitzero"`
	ToolName         string         `json:"toolName,omitzero"`
	Input            jsontext.Value `json:"input,omitzero"`
	Output           jsontext.Value `json:"output,omitzero"`
	ProviderExecuted bool           `json:"providerExecuted,omitzero"`
	ApprovalID       string         `json:"approvalId,omitzero"`
	FinishReason     string         `json:"finishReason,omitzero"`
	ErrorText        string         `json:"errorText,omitzero"`
}

// uiMetadata becomes the metadata of the assistant's message.
type uiMetadata struct {
	TurnID string `json:"turnId,omitzero"`
	*ending
}

// chatEncoder makes one assistant message of a turn, with a step for each of the model's answers.
type chatEncoder struct {
	out       *eventStream
	messageID string
	// decisions are those that the request brought.
	decisions []events.Command
	// textID is that of the unfinished text part.
	textID string
	inStep bool
}

func (e *chatEncoder) send(chunk uiChunk) { e.out.sendJSON("", &chunk) }

func (e *chatEncoder) start(turnID string) {
	e.send(uiChunk{Type: "start", MessageID: e.messageID, Metadata: &uiMetadata{TurnID: turnID}})
	// A decided call must get an output, or useChat sends its decision again. The result itself is for the model.
	for _, d := range e.decisions {
		if *d.Approved {
			e.send(uiChunk{Type: "tool-output-available", ToolCallID: d.CallID, Output: jsontext.Value(`{"approved":true}`), ProviderExecuted: true})
		} else {
			e.send(uiChunk{Type: "tool-output-denied", ToolCallID: d.CallID})
		}
	}
}

func (e *chatEncoder) update(u live.Update) {
	switch u.Kind {
	case live.Text:
		if e.textID == "" {
			e.endStep()
			e.startStep()
			e.textID = answerItemID(u.MessageID)
			e.send(uiChunk{Type: "text-start", ID: e.textID})
		}
		e.send(uiChunk{Type: "text-delta", ID: e.textID, Delta: u.Text})
	case live.MessageEnd:
		e.endText()
	case live.Approval:
		e.startStep()
		input := jsontext.Value(u.Call.Arguments)
		if !input.IsValid(lenient) {
			input = jsontext.Value("{}")
		}
		e.send(uiChunk{Type: "tool-input-available", ToolCallID: u.Call.ID, ToolName: u.Call.Name, Input: input, ProviderExecuted: true})
		e.send(uiChunk{Type: "tool-approval-request", ToolCallID: u.Call.ID, ApprovalID: u.Call.ID})
	case live.End:
		e.end(u.Result)
	}
}

func (e *chatEncoder) startStep() {
	if !e.inStep {
		e.inStep = true
		e.send(uiChunk{Type: "start-step"})
	}
}

func (e *chatEncoder) endText() {
	if e.textID != "" {
		e.send(uiChunk{Type: "text-end", ID: e.textID})
		e.textID = ""
	}
}

func (e *chatEncoder) endStep() {
	e.endText()
	if e.inStep {
		e.inStep = false
		e.send(uiChunk{Type: "finish-step"})
	}
}

func (e *chatEncoder) end(result *live.Result) {
	if result.Outcome == live.Failed {
		e.fail(failureOf(result))
		return
	}
	e.endStep()
	last := uiChunk{Type: "finish", FinishReason: "other", Metadata: &uiMetadata{ending: endingOf(result)}}
	switch result.Outcome {
	case live.Answered:
		last.FinishReason = strings.ReplaceAll(*finishReason(result), "_", "-")
	case live.AwaitingApproval:
		last.FinishReason = "tool-calls"
	case live.Cancelled, live.Superseded:
		e.send(uiChunk{Type: "message-metadata", Metadata: last.Metadata})
		last = uiChunk{Type: "abort"}
	}
	e.send(last)
	e.out.sendDone()
}

func (e *chatEncoder) fail(err *apiError) {
	e.endStep()
	e.send(uiChunk{Type: "error", ErrorText: err.Message})
	e.out.sendDone()
}
