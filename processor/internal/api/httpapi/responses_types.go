package httpapi

import (
	"encoding/base64"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

// The statuses of a response, and of its items.
const (
	statusInProgress = "in_progress"
	statusCompleted  = "completed"
	statusIncomplete = "incomplete"
	statusFailed     = "failed"
	statusCancelled  = "cancelled"
)

// response is OpenAI's response object.
type response struct {
	ID           string             `json:"id"`
	Object       string             `json:"object"`
	CreatedAt    int64              `json:"created_at"`
	CompletedAt  *int64             `json:"completed_at"`
	Status       string             `json:"status"`
	Incomplete   *incompleteDetails `json:"incomplete_details"`
	Error        *responseError     `json:"error"`
	Model        string             `json:"model"`
	Conversation conversationID     `json:"conversation"`
	PreviousID   *string            `json:"previous_response_id"`
	Background   bool               `json:"background"`
	// Output holds each *outputMessage and *approvalRequest.
	Output   []any          `json:"output"`
	Usage    *responseUsage `json:"usage"`
	Metadata jsontext.Value `json:"metadata"`
	Turnfold *ending        `json:"turnfold,omitzero"`
	Fixed    jsontext.Value `json:",embed"`
}

// fixedFields are those that strict clients require, and that no request can set here.
var fixedFields = jsontext.Value(`{"instructions":null,"tools":[],"tool_choice":"auto","parallel_tool_calls":true,"truncation":"disabled",` +
	`"text":{"format":{"type":"text"}},"temperature":1,"top_p":1,"presence_penalty":0,"frequency_penalty":0,"top_logprobs":0,"reasoning":null,` +
	`"max_output_tokens":null,"max_tool_calls":null,"store":true,"service_tier":"default","safety_identifier":null,"prompt_cache_key":null}`)

type conversationID struct {
	ID string `json:"id"`
}

type incompleteDetails struct {
	Reason string `json:"reason"`
}

type responseError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

type responseUsage struct {
	InputTokens  int `json:"input_tokens"`
	OutputTokens int `json:"output_tokens"`
	TotalTokens  int `json:"total_tokens"`
	Input        struct {
		events.PromptDetails
		CacheWriteTokens int `json:"cache_write_tokens"`
	} `json:"input_tokens_details"`
	Output events.CompletionDetails `json:"output_tokens_details"`
}

func usageOf(u events.Usage) *responseUsage {
	usage := &responseUsage{InputTokens: u.PromptTokens, OutputTokens: u.CompletionTokens, TotalTokens: u.TotalTokens, Output: u.Completion}
	usage.Input.PromptDetails = u.Prompt
	return usage
}

// messageItem is a message in a response's output or a conversation's items.
type messageItem[Part any] struct {
	Type    string      `json:"type"`
	ID      string      `json:"id"`
	Status  string      `json:"status"`
	Role    events.Role `json:"role"`
	Content []Part      `json:"content"`
	Phase   string      `json:"phase,omitzero"`
}

type outputMessage = messageItem[outputText]

type outputText struct {
	Type        string     `json:"type"`
	Text        string     `json:"text"`
	Annotations []struct{} `json:"annotations"`
	Logprobs    []struct{} `json:"logprobs"`
}

func textPart(text string) outputText { return outputText{Type: "output_text", Text: text} }

type approvalRequest struct {
	Type        string `json:"type"`
	ID          string `json:"id"`
	ServerLabel string `json:"server_label"`
	Name        string `json:"name"`
	Arguments   string `json:"arguments"`
}

const answerPrefix = "msg_"

// answerItemID names an answer after its window, since the worker's own id for it is not known while it streams.
func answerItemID(replyTo string) string {
	return answerPrefix + base64.RawURLEncoding.EncodeToString([]byte(replyTo))
}

// responseEvent is one event of a response's stream.
type responseEvent struct {
	Type         string      `json:"type"`
	Sequence     int         `json:"sequence_number"`
	Response     *response   `json:"response,omitzero"`
	OutputIndex  *int        `json:"output_index,omitzero"`
	Item         any         `json:"item,omitzero"`
	ItemID       string      `json:"item_id,omitzero"`
	ContentIndex *int        `json:"content_index,omitzero"`
	Part         *outputText `json:"part,omitzero"`
	Delta        string      `json:"delta,omitzero"`
	Text         *string     `json:"text,omitzero"`
	Logprobs     []struct{}  `json:"logprobs,omitzero"`
}

// errorEvent says everything twice, because some clients read it flat and others under error.
type errorEvent struct {
	Type     string    `json:"type"`
	Sequence int       `json:"sequence_number"`
	Code     string    `json:"code"`
	Message  string    `json:"message"`
	Param    *string   `json:"param"`
	Error    *apiError `json:"error"`
}
