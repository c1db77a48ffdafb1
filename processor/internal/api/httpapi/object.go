package httpapi

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxListed bounds the members of a request, its messages, and the parts of each.
const maxListed = 10_000

var errTooMany = errors.New("too many elements")

// object is a request's body. Each member is taken out as it is read, so that what is left can be refused.
type object map[string]jsontext.Value

func decodeObject(body []byte) (object, error) {
	var o object
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	err := json.Unmarshal(body, &o, lenient)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, invalid("", "the body is not valid JSON, or gives a field twice, near byte %d; send one JSON object", syntax.ByteOffset)
	}
	if err != nil || o == nil || len(o) > maxListed {
		return nil, invalid("", "the body must be one JSON object")
	}
	return o, nil
}

func (r *request) readObject() (object, error) {
	body, err := r.readBody(maxChatBytes)
	if err != nil {
		return nil, err
	}
	return decodeObject(body)
}

func (r *request) readOptionalObject() (object, error) {
	body, err := r.readBody(maxChatBytes)
	if err != nil || len(body) == 0 {
		return nil, err
	}
	return decodeObject(body)
}

// take reads a member, unless it is absent or null. shape says what it must be.
func (o object) take(name string, into any, shape string) error {
	value := o[name]
	delete(o, name)
	if len(value) == 0 || value.Kind() == 'n' {
		return nil
	}
	return decodeValue(name, value, into, shape)
}

func decodeValue(param string, value jsontext.Value, into any, shape string) error {
	err := json.Unmarshal(value, into, lenient)
	if errors.Is(err, errTooMany) {
		return invalid(param, "%s has more than %d elements; send only the new message", param, maxListed)
	}
	if err != nil {
		return invalid(param, "%s must be %s", param, shape)
	}
	return nil
}

// list is an array that stops at maxListed, so that a body of "{}" cannot take many times its size.
type list[T any] []T

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (l *list[T]) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '[' {
		return json.UnmarshalDecode(dec, (*[]T)(l))
	}
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != ']' {
		if len(*l) == maxListed {
			return errTooMany
		}
		*l = append(*l, *new(T))
		err = json.UnmarshalDecode(dec, &(*l)[len(*l)-1])
	}
	if err == nil {
		_, err = dec.ReadToken()
	}
	return err
}

// ignorable are OpenAI's fields that change nothing in an answer.
var ignorable = []string{
	"user", "safety_identifier", "service_tier", "stream_options", "parallel_tool_calls", "truncation", "include",
	"prompt_cache_key", "prompt_cache_retention", "prompt_cache_options",
}

// neutral lists, for OpenAI's other fields, the values that ask for nothing, as canonical JSON.
var neutral = map[string][]string{
	"temperature": {"1"}, "top_p": {"1"}, "n": {"1"}, "presence_penalty": {"0"}, "frequency_penalty": {"0"},
	"logprobs": {"false"}, "top_logprobs": {"0"}, "tool_choice": {`"auto"`}, "store": {"true"}, "modalities": {`["text"]`},
	"response_format": {`{"type":"text"}`}, "text": {`{"format":{"type":"text"}}`},
}

// reasons say why a field is refused, where that is not the usual one.
var reasons = map[string]string{
	"tools":       "personas own the tools, so list them in the persona's allowedTools",
	"functions":   "personas own the tools, so list them in the persona's allowedTools",
	"temperature": "the persona sets it",
	"store":       "Turnfold keeps every turn, until it is forgotten or expires",
	"items":       "a conversation starts empty, and gains its items from responses",
}

// refuseRest refuses whatever has not been taken and would change the answer.
func (o object) refuseRest() error {
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if err := o.refuse(name); err != nil {
			return err
		}
	}
	return nil
}

func (o object) refuse(name string) error {
	value := o[name]
	_ = value.Canonicalize(lenient) // it was checked when it was read
	if text := string(value); slices.Contains(ignorable, name) || slices.Contains(neutral[name], text) || slices.Contains([]string{"", "null", "[]", "{}"}, text) {
		return nil
	}
	reason, given := reasons[name]
	if !given {
		reason = "the persona and the worker decide how the model is called"
	}
	if len(name) > 64 {
		name = "a field with a long name"
	}
	return unsupported(name, "%s is not supported: %s; leave it out", name, reason)
}
