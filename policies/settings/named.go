package settings

import (
	"reflect"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// isNamedList reports whether t holds a mapping in the file's order: it is a slice
// of structs whose first field, tagged "-", takes the key.
func isNamedList(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct && keysOf(t.Elem())[0] == "-"
}

func nameOf(item any) reflect.Value { return reflect.ValueOf(item).Elem().Field(0) }

func marshalNamed[T any](enc *jsontext.Encoder, items []T) error {
	if err := enc.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for i := range items {
		if err := enc.WriteToken(jsontext.String(nameOf(&items[i]).String())); err != nil {
			return err
		}
		if err := json.MarshalEncode(enc, &items[i]); err != nil {
			return err
		}
	}
	return enc.WriteToken(jsontext.EndObject)
}

func unmarshalNamed[T any](dec *jsontext.Decoder, items *[]T) error {
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() == '"' {
		var item T
		name, _ := dec.ReadToken() // a failure repeats below
		nameOf(&item).SetString(name.String())
		err = json.UnmarshalDecode(dec, &item)
		*items = append(*items, item)
	}
	if err == nil {
		_, err = dec.ReadToken()
	}
	return err
}
