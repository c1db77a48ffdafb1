package provider

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

// anthropicResponse is a whole message, or the start of a streamed one.
type anthropicResponse struct {
	Model      string           `json:"model"`
	Content    []anthropicPiece `json:"content"`
	StopReason string           `json:"stop_reason"`
	Usage      anthropicUsage   `json:"usage"`
	Error      *APIError        `json:"error"`
}

// anthropicPiece is a content block, or a delta that adds to one or to the message.
type anthropicPiece struct {
	Type        string         `json:"type"`
	Text        string         `json:"text"`
	Thinking    string         `json:"thinking"`
	Signature   string         `json:"signature"`
	Data        string         `json:"data"`
	ID          string         `json:"id"`
	Name        string         `json:"name"`
	Input       jsontext.Value `json:"input"`
	PartialJSON string         `json:"partial_json"`
	StopReason  string         `json:"stop_reason"`
}

type anthropicUsage struct {
	Input      int `json:"input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	Output     int `json:"output_tokens"`
	Details    struct {
		Thinking int `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

// anthropicContent is a content block with what its deltas have added: thinking, or a call's arguments.
type anthropicContent struct {
	anthropicPiece
	added []byte
}

type anthropicReader struct {
	*draft
	blocks     []*anthropicContent
	byIndex    map[int]*anthropicContent
	stopReason string
	usage      anthropicUsage
}

func (r *anthropicReader) event(data []byte) (last bool, err error) {
	var e struct {
		Type    string            `json:"type"`
		Index   int               `json:"index"`
		Message anthropicResponse `json:"message"`
		Block   anthropicPiece    `json:"content_block"`
		Delta   anthropicPiece    `json:"delta"`
		Usage   anthropicUsage    `json:"usage"`
		Error   *APIError         `json:"error"`
	}
	if json.Unmarshal(data, &e, lenient) != nil {
		return false, errMalformed
	}
	if e.Error != nil {
		return false, e.Error.midAnswer()
	}
	switch e.Type {
	case "message_start":
		r.Model, r.usage = e.Message.Model, e.Message.Usage
	case "content_block_start":
		r.start(e.Index, e.Block)
	case "content_block_delta":
		r.write(e.Delta.Text)
		if block := r.byIndex[e.Index]; block != nil {
			block.added = append(append(block.added, e.Delta.Thinking...), e.Delta.PartialJSON...)
			block.Signature += e.Delta.Signature
		}
	case "message_delta":
		// Its counts are totals, and those that it leaves out have not changed.
		was, now := r.usage, e.Usage
		now.Input, now.Output = cmp.Or(now.Input, was.Input), cmp.Or(now.Output, was.Output)
		now.CacheWrite, now.CacheRead = cmp.Or(now.CacheWrite, was.CacheWrite), cmp.Or(now.CacheRead, was.CacheRead)
		r.usage, r.stopReason = now, cmp.Or(e.Delta.StopReason, r.stopReason)
	}
	return e.Type == "message_stop", nil
}

func (r *anthropicReader) start(index int, piece anthropicPiece) {
	if r.byIndex == nil {
		r.byIndex = map[int]*anthropicContent{}
	}
	block := &anthropicContent{anthropicPiece: piece}
	r.blocks, r.byIndex[index] = append(r.blocks, block), block
	r.write(piece.Text)
}

func (r *anthropicReader) whole(body []byte) error {
	var response anthropicResponse
	if json.Unmarshal(body, &response, lenient) != nil {
		return errMalformed
	}
	if response.Error != nil {
		return response.Error.midAnswer()
	}
	r.Model, r.usage, r.stopReason = response.Model, response.Usage, response.StopReason
	for i, piece := range response.Content {
		r.start(i, piece)
	}
	return nil
}

var anthropicFinishes = map[string]string{
	"tool_use": finishToolCalls, "max_tokens": finishLength, "model_context_window_exceeded": finishLength,
	"pause_turn": finishLength, "refusal": finishFiltered,
}

func (r *anthropicReader) finish() error {
	if r.stopReason == "" {
		return errCutShort
	}
	r.FinishReason = cmp.Or(anthropicFinishes[r.stopReason], finishStop)
	cutOff := r.FinishReason == finishLength || r.FinishReason == finishFiltered
	var thinking []fields
	for i, block := range r.blocks {
		switch block.Type {
		case "thinking":
			thinking = append(thinking, fields{"type": block.Type, "thinking": block.Thinking + string(block.added), "signature": block.Signature})
		case "redacted_thinking":
			thinking = append(thinking, fields{"type": block.Type, "data": block.Data})
		case "tool_use":
			// The input of a block that was cut off looks whole, unless deltas show how far it came.
			arguments := string(block.added)
			if arguments == "" && (!cutOff || i < len(r.blocks)-1) {
				arguments = cmp.Or(string(block.Input), "{}")
			}
			r.ToolCalls = append(r.ToolCalls, events.ToolCall{ID: block.ID, Function: events.FunctionCall{Name: block.Name, Arguments: arguments}})
		}
	}
	if len(thinking) > 0 {
		r.reasoning[anthropicThinkingKey] = thinking
	}
	// Anthropic counts cached tokens apart from the input, and Chat Completions among it.
	prompt := r.usage.Input + r.usage.CacheWrite + r.usage.CacheRead
	r.Usage = events.Usage{
		PromptTokens: prompt, CompletionTokens: r.usage.Output, TotalTokens: prompt + r.usage.Output,
		Prompt:     events.PromptDetails{CachedTokens: r.usage.CacheRead},
		Completion: events.CompletionDetails{ReasoningTokens: r.usage.Details.Thinking},
	}
	return nil
}
