package persona

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

// maxArgumentDepth keeps events within what the JSON parsers of tool runners take.
const maxArgumentDepth = 32

type tool struct {
	name, offered string
	userArgument  string
	approval      string
	builtin       bool
	schema        *jsonschema.Schema // as the model sees it; nil takes any object
	definition    string             // an element of a request's "tools"
}

// Grant is a call that a tool runner may act on.
type Grant struct {
	Name      string // as configured
	Arguments []byte // a compact JSON object, with the tool's userArgument filled in
	DataScope string
	// Approver, if set, must say yes before the call runs.
	Approver string
	// Builtin says that Turnfold answers the call itself.
	Builtin bool
}

// Check judges a call by the model. A denial is not empty, is worded for the
// model to act on, and repeats no argument's value.
func (p *Persona) Check(role, userID, offeredName string, arguments []byte) (grant Grant, denial string) {
	return p.grant(role, userID, offeredName, arguments, true)
}

// Bind is Check without the schema, for the redacted form of a call that has
// passed: a placeholder need not fit where the real value did.
func (p *Persona) Bind(role, userID, offeredName string, arguments []byte) (grant Grant, denial string) {
	return p.grant(role, userID, offeredName, arguments, false)
}

func (p *Persona) grant(role, userID, offeredName string, arguments []byte, validate bool) (Grant, string) {
	t := p.tools[offeredName]
	if t == nil {
		return Grant{}, "this tool is not allowed for this user; use only the tools that are offered"
	}
	object, denial := compactObject(arguments)
	if denial != "" {
		return Grant{}, denial
	}
	if t.userArgument != "" {
		// Any letter case, because some JSON decoders match names that way.
		object = editObject(object, func(name string, value jsontext.Value) jsontext.Value {
			if strings.EqualFold(name, t.userArgument) {
				return nil
			}
			return value
		})
	}
	if validate && t.schema != nil {
		var decoded any
		if json.Unmarshal(object, &decoded) != nil {
			return Grant{}, "a number in the arguments is out of range; correct it and call again"
		}
		if err := t.schema.Validate(decoded); err != nil {
			return Grant{}, "the arguments do not match the tool's schema (" + settings.SchemaFaults(err) + "); correct them and call again"
		}
	}
	if t.userArgument != "" {
		object = append(appendMember(object[:len(object)-1], t.userArgument, events.AppendString(nil, userID)), '}')
	}
	return Grant{Name: t.name, Arguments: object, DataScope: p.catalog.DataScope(role), Approver: t.approval, Builtin: t.builtin}, ""
}

// compactObject copies the arguments. Models write nothing, or null, for a tool that takes none.
func compactObject(arguments []byte) (object jsontext.Value, denial string) {
	object = bytes.Clone(bytes.TrimSpace(arguments))
	if len(object) == 0 || string(object) == "null" {
		return jsontext.Value("{}"), ""
	}
	if object.Format() != nil || object.Kind() != '{' {
		return nil, "the arguments are not valid JSON: send one complete JSON object, with each name once, and call again"
	}
	if bytes.Count(object, []byte("{"))+bytes.Count(object, []byte("[")) <= maxArgumentDepth {
		return object, ""
	}
	for tokens := jsontext.NewDecoder(bytes.NewBuffer(object)); tokens.StackDepth() <= maxArgumentDepth; {
		if _, err := tokens.ReadToken(); err != nil {
			return object, ""
		}
	}
	return nil, fmt.Sprintf("the arguments nest deeper than %d levels; flatten them and call again", maxArgumentDepth)
}

func newTool(name, offered string, from settings.Tool) (*tool, error) {
	from, builtin := withBuiltin(name, from)
	if builtin && from.Approval != "" {
		return nil, errors.New("approval: a built-in tool cannot wait for approval; remove it")
	}
	if from.UserArgument != "" && from.Parameters != nil {
		from.Parameters = hideProperty(from.Parameters, from.UserArgument)
	}
	schema, err := from.Schema()
	if err != nil {
		return nil, fmt.Errorf("parameters: %w", err)
	}
	function := appendMember([]byte("{"), "name", events.AppendString(nil, offered))
	if from.Description != "" {
		function = appendMember(function, "description", events.AppendString(nil, from.Description))
	}
	function = appendMember(function, "parameters", asObjectSchema(flattenSchema(from.Parameters)))
	definition := `{"type":"function","function":` + string(function) + "}}"
	return &tool{name: name, offered: offered, userArgument: from.UserArgument, approval: from.Approval, builtin: builtin, schema: schema, definition: definition}, nil
}

// editObject rewrites the members of a valid object, in order. A nil value drops the member.
func editObject(object jsontext.Value, edit func(name string, value jsontext.Value) jsontext.Value) jsontext.Value {
	out := append(make([]byte, 0, len(object)+64), '{')
	members := jsontext.NewDecoder(bytes.NewBuffer(object))
	_, err := members.ReadToken()
	for err == nil && members.PeekKind() == '"' {
		token, _ := members.ReadToken() // a failure repeats in ReadValue
		name := token.String()
		var value jsontext.Value
		value, err = members.ReadValue()
		if err == nil {
			value = edit(name, value)
			if value != nil {
				out = appendMember(out, name, value)
			}
		}
	}
	return append(out, '}')
}

// appendMember adds to an object that is not yet closed.
func appendMember(open []byte, name string, value []byte) []byte {
	if len(open) > 1 {
		open = append(open, ',')
	}
	return append(append(events.AppendString(open, name), ':'), value...)
}
