package settings

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// Schema compiles the tool's parameters. It returns nil if there are none.
func (t *Tool) Schema() (*jsonschema.Schema, error) {
	if len(t.Parameters) == 0 {
		return nil, nil
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(t.Parameters))
	if err != nil {
		return nil, err
	}
	if object, ok := document.(map[string]any); !ok || object["type"] != nil && object["type"] != "object" {
		return nil, errors.New("expected a JSON Schema with type: object")
	}
	const address = "tool:///parameters"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // a $ref reads no file and no URL
	if err := compiler.AddResource(address, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(address)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, fmt.Errorf("not a valid JSON Schema: %s", SchemaFaults(invalid.Err))
	} else if err != nil {
		return nil, fmt.Errorf("not a usable JSON Schema: %w", err)
	}
	return schema, nil
}

// SchemaFaults words the first few causes of a failed validation on one line,
// the same way every time although the validator finds them in any order.
func SchemaFaults(err error) string {
	var faults []string
	var collect func(*jsonschema.ValidationError)
	collect = func(e *jsonschema.ValidationError) {
		switch fault := e.ErrorKind.(type) {
		case *kind.AdditionalProperties:
			slices.Sort(fault.Properties)
		case *kind.Pattern, *kind.Format, *kind.Minimum, *kind.Maximum, *kind.ExclusiveMinimum, *kind.ExclusiveMaximum, *kind.MultipleOf:
			// The validator's own words would repeat the value.
			faults = append(faults, fmt.Sprintf("at '/%.100s': breaks its %s", strings.Join(e.InstanceLocation, "/"), fault.KeywordPath()[0]))
			return
		}
		if len(e.Causes) == 0 {
			faults = append(faults, fmt.Sprintf("%.200s", strings.TrimPrefix(e.Error(), "at '': ")))
		}
		for _, cause := range e.Causes {
			collect(cause)
		}
	}
	failed, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err.Error()
	}
	collect(failed)
	slices.Sort(faults)
	faults = slices.Compact(faults)
	return strings.Join(faults[:min(len(faults), 4)], "; ")
}
