// Package provider turns a window into the request of a model provider's API, and that
// API's response into an answer. It does no I/O of its own: post the request with any
// HTTP client.
//
// Reasoning that a provider wants back travels in the answer's ProviderData, returns in
// later windows, and goes only into requests of the format that it came from.
package provider

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tmaxmax/go-sse"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

// Format is an API that providers offer.
type Format string

// The formats, by the names that the api setting uses.
const (
	// Chat is OpenAI's Chat Completions, which most servers offer.
	Chat Format = "chat"
	// Responses is OpenAI's Responses, used without storage at the provider.
	Responses Format = "responses"
	// Anthropic is Anthropic's Messages.
	Anthropic Format = "anthropic"
)

// The finish reasons of an answer, which are those of Chat Completions in every format.
const (
	finishStop      = "stop"
	finishToolCalls = "tool_calls"
	finishLength    = "length"
	finishFiltered  = "content_filter"
)

const maxEventBytes = 8 << 20

// ErrFiltered means that the provider withheld the whole answer.
var ErrFiltered = errors.New("the model gave no answer (content_filter)")

var (
	errMalformed = errors.New("the response is not in the API's format; check the model's url and api")
	errCutShort  = errors.New("the response ended before the answer did; if it always does, check the model's url and api")
)

// Options adjust a request. All are optional.
type Options struct {
	// Model replaces the model that the window's persona names.
	Model string
	// Stream asks for the answer as server-sent events.
	Stream bool
	// Extra is set on the request last. A null removes the field.
	Extra map[string]jsontext.Value
}

// object is a JSON object whose members stay as they were written, so that
// nothing disturbs a provider's prompt cache or a signature.
type object map[string]jsontext.Value

// fields is a JSON object that is being written.
type fields map[string]any

var lenient = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// reader builds an answer from a response.
type reader interface {
	// event takes the data of one server-sent event, and says whether it was the last.
	event(data []byte) (last bool, err error)
	// whole takes a response that was not streamed.
	whole(body []byte) error
	// finish completes the draft.
	finish() error
}

// draft is an answer that is being read.
type draft struct {
	client.Answer
	text strings.Builder
	live io.Writer
	// reasoning holds the members of ProviderData.
	reasoning fields
}

func (d *draft) write(text string) {
	if text != "" {
		d.text.WriteString(text)
		_, _ = io.WriteString(d.live, text) // the answer matters more than whoever reads along
	}
}

type codec struct {
	path    string
	request func(*events.Event, Options) (fields, error)
	reader  func(*draft) reader
}

var codecs = map[Format]codec{
	Chat:      {"/chat/completions", chatRequest, func(d *draft) reader { return &chatReader{draft: d} }},
	Responses: {"/responses", responsesRequest, func(d *draft) reader { return &responsesReader{draft: d} }},
	Anthropic: {"/messages", anthropicRequest, func(d *draft) reader { return &anthropicReader{draft: d} }},
}

func (f Format) codec() (codec, error) {
	c, known := codecs[f]
	if !known {
		return c, client.Permanent(fmt.Errorf("no API is named %q; use chat, responses or anthropic", f))
	}
	return c, nil
}

// Path is where requests go, below a base URL such as https://api.openai.com/v1.
func (f Format) Path() string { return codecs[f].path }

// Request returns the body to post for a window or a summary request.
func (f Format) Request(window *events.Event, options Options) ([]byte, error) {
	c, err := f.codec()
	if err != nil {
		return nil, err
	}
	body, err := c.request(window, options)
	if err != nil { // a decoder's error may quote the conversation
		return nil, client.Permanent(errors.New("the event holds no valid request"))
	}
	if options.Model != "" {
		body["model"] = options.Model
	}
	if options.Stream {
		body["stream"] = true
	}
	for name, value := range options.Extra {
		body[name] = value
		if value.Kind() == 'n' {
			delete(body, name)
		}
	}
	return json.Marshal(body, lenient)
}

// ReadAnswer reads the body of a successful response, streamed or not, and writes the
// answer's text to live, unless that is nil, as it comes. Its errors quote no text, and
// are [client.Permanent] where another attempt cannot help.
func (f Format) ReadAnswer(body io.Reader, live io.Writer) (client.Answer, error) {
	c, err := f.codec()
	if err != nil {
		return client.Answer{}, err
	}
	if live == nil {
		live = io.Discard
	}
	d := &draft{live: live, reasoning: fields{}}
	r := c.reader(d)
	if err := readBody(bufio.NewReader(body), r); err != nil {
		return client.Answer{}, err
	}
	if err := r.finish(); err != nil {
		return client.Answer{}, err
	}
	return d.answer()
}

// readBody goes by the first byte, since some servers ignore the wish for a stream.
func readBody(body *bufio.Reader, r reader) error {
	first, err := body.ReadByte()
	for err == nil && first <= ' ' {
		first, err = body.ReadByte()
	}
	if err != nil {
		return fmt.Errorf("read the model's response: %w", err)
	}
	_ = body.UnreadByte() // cannot fail after a read
	if first == '{' {
		whole, err := io.ReadAll(body)
		if err != nil {
			return fmt.Errorf("read the model's response: %w", err)
		}
		return r.whole(whole)
	}
	// Some servers leave out the blank line after their last event.
	for event, err := range sse.Read(io.MultiReader(body, strings.NewReader("\n\n")), &sse.ReadConfig{MaxEventSize: maxEventBytes}) {
		if err != nil {
			return fmt.Errorf("read the model's response: %w", err)
		}
		if event.Data == "" {
			continue
		}
		if last, err := r.event([]byte(event.Data)); last || err != nil {
			return err
		}
	}
	return nil
}

func (d *draft) answer() (client.Answer, error) {
	answer := d.Answer
	answer.Text = d.text.String()
	if answer.FinishReason == finishLength || answer.FinishReason == finishFiltered {
		// A call that was cut off must not run with what is left of its arguments.
		answer.ToolCalls = slices.DeleteFunc(answer.ToolCalls, func(call events.ToolCall) bool {
			return !jsontext.Value(call.Function.Arguments).IsValid(lenient)
		})
	}
	// The answer is worth more than reasoning that is too long to keep.
	if encoded, err := json.Marshal(d.reasoning, lenient); err == nil && len(d.reasoning) > 0 && len(encoded) <= events.MaxProviderDataBytes {
		answer.ProviderData = encoded
	}
	if len(answer.Model) > events.MaxIDBytes { // a local server may give a file's whole path
		answer.Model = ""
	}
	switch {
	case len(answer.ToolCalls) > 0 || !events.Text(answer.Text).IsBlank():
		return answer, nil
	case answer.FinishReason == finishFiltered:
		return client.Answer{}, client.Permanent(ErrFiltered)
	case answer.FinishReason == finishLength:
		return client.Answer{}, client.Permanent(errors.New("the model gave no answer (length)"))
	default:
		return client.Answer{}, errors.New("the model's answer is empty")
	}
}

// APIError is the error object that all three formats use, less its message, which may
// quote the conversation or the key. Each field holds an identifier or is empty.
type APIError struct {
	Type, Code, Param string
}

var identifier = regexp.MustCompile(`^[A-Za-z][\w.\[\]-]{0,63}$`)

// UnmarshalJSON takes any value, and keeps of it what is safe to show.
func (e *APIError) UnmarshalJSON(data []byte) error {
	var members map[string]any
	_ = json.Unmarshal(data, &members, lenient) // some servers give a bare string
	for name, field := range map[string]*string{"type": &e.Type, "code": &e.Code, "param": &e.Param} {
		if text, _ := members[name].(string); identifier.MatchString(text) {
			*field = text
		}
	}
	return nil
}

// Describe adds the error's identifiers to a sentence.
func (e *APIError) Describe(sentence string) string {
	return strings.Join(slices.DeleteFunc([]string{sentence, e.Type, e.Code, e.Param}, func(s string) bool { return s == "" }), ", ")
}

// midAnswer is the error for one that came after the status 200.
func (e *APIError) midAnswer() error {
	err := errors.New(e.Describe("the model stopped on an error"))
	for _, lasting := range []string{"invalid_request_error", "invalid_prompt", "context_length_exceeded", "insufficient_quota"} {
		if e.Type == lasting || e.Code == lasting {
			return client.Permanent(err)
		}
	}
	return err
}
