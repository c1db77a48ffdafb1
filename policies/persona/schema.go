package persona

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/turnfold/turnfold/events"
)

// asObjectSchema adds the two members that providers insist on.
func asObjectSchema(schema jsontext.Value) jsontext.Value {
	hasProperties := false
	rest := editObject(schema, func(name string, value jsontext.Value) jsontext.Value {
		hasProperties = hasProperties || name == "properties"
		if name == "type" {
			return nil
		}
		return value
	})
	out := []byte(`{"type":"object"`)
	if !hasProperties {
		out = append(out, `,"properties":{}`...)
	}
	if len(rest) > len("{}") {
		out = append(out, ',')
	}
	return append(out, rest[1:]...)
}

func hideProperty(schema jsontext.Value, hidden string) jsontext.Value {
	return editObject(schema, func(keyword string, value jsontext.Value) jsontext.Value {
		var required []string
		switch {
		case keyword == "properties" && value.Kind() == '{':
			return editObject(value, func(name string, property jsontext.Value) jsontext.Value {
				if name == hidden {
					return nil
				}
				return property
			})
		case keyword == "required" && json.Unmarshal(value, &required) == nil:
			required = slices.DeleteFunc(required, func(name string) bool { return name == hidden })
			if len(required) == 0 {
				return nil
			}
			value, _ = json.Marshal(required) // strings that were just decoded
		}
		return value
	})
}

// flattenSchema takes out the keywords that providers refuse at the top of a tool's schema.
// The properties that they name move up, and the description quotes the rule, which
// calls are still checked against.
func flattenSchema(schema jsontext.Value) jsontext.Value {
	var top struct {
		Description string `json:"description"`
	}
	rule, properties, named := []byte("{"), []byte("{"), map[string]bool{}
	var collect func(keyword string, value jsontext.Value) jsontext.Value
	collect = func(keyword string, value jsontext.Value) jsontext.Value {
		var branches []jsontext.Value
		if keyword == "properties" && value.Kind() == '{' {
			editObject(value, func(name string, property jsontext.Value) jsontext.Value {
				if !named[name] {
					properties, named[name] = appendMember(properties, name, property), true
				}
				return nil
			})
		} else if isCombinator(keyword) && json.Unmarshal(value, &branches) == nil {
			for _, branch := range branches {
				editObject(branch, collect)
			}
		}
		return nil
	}
	rest := editObject(schema, func(keyword string, value jsontext.Value) jsontext.Value {
		switch {
		case isCombinator(keyword) || keyword == "not" || keyword == "enum":
			rule = appendMember(rule, keyword, value)
		case keyword == "properties":
			collect(keyword, value)
		case keyword != "description":
			return value
		}
		return nil
	})
	if len(rule) == 1 {
		return schema
	}
	rule = append(rule, '}')
	editObject(rule, collect)
	_ = json.Unmarshal(schema, &top) // the schema has been compiled
	description := strings.TrimSpace(top.Description + " The arguments must also match " + string(rule))
	rest = appendMember(rest[:len(rest)-1], "description", events.AppendString(nil, description))
	return append(appendMember(rest, "properties", append(properties, '}')), '}')
}

func isCombinator(keyword string) bool {
	return keyword == "anyOf" || keyword == "oneOf" || keyword == "allOf"
}

// NumbersWanted returns the places in a call's arguments that hold a string where the tool's schema wants a number.
func (p *Persona) NumbersWanted(offeredName string, arguments []byte) (places []jsontext.Pointer) {
	var decoded any
	t := p.tools[offeredName]
	if t == nil || t.schema == nil || json.Unmarshal(arguments, &decoded) != nil {
		return nil
	}
	var visit func(*jsonschema.ValidationError)
	visit = func(e *jsonschema.ValidationError) {
		if fault, ok := e.ErrorKind.(*kind.Type); ok && fault.Got == "string" && (slices.Contains(fault.Want, "integer") || slices.Contains(fault.Want, "number")) {
			var place jsontext.Pointer
			for _, token := range e.InstanceLocation {
				place = place.AppendToken(token)
			}
			places = append(places, place)
		}
		for _, cause := range e.Causes {
			visit(cause)
		}
	}
	if failed, ok := errors.AsType[*jsonschema.ValidationError](t.schema.Validate(decoded)); ok {
		visit(failed)
	}
	return places
}
