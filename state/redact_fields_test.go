package state

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

// unredacted are the fields that are stored as they came: ids, fixed words and inline media.
var unredacted = strings.Fields(`Type ID SessionID Role ToolCallID Channel Replaces Timezone ReplyTo Model Mode To CallID TurnID MemoryID
	ToolCalls.ID Content.Parts.Type Content.Parts.Image.Detail Content.Parts.Audio.Data Content.Parts.Audio.Format Content.Parts.File.ID Content.Parts.File.Data`)

// texts visits each stored text of a value, making room for it first.
func texts(v reflect.Value, path string, visit func(path string, text reflect.Value)) {
	switch {
	case v.Kind() == reflect.String || v.Kind() == reflect.Map || v.Type() == reflect.TypeFor[jsontext.Value]():
		visit(strings.TrimPrefix(path[1:], "Messages."), v)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		texts(v.Elem(), path, visit)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		texts(v.Index(0), path, visit)
	case v.Kind() == reflect.Struct:
		for field, member := range v.Fields() {
			if field.IsExported() && field.Tag.Get("cbor") != "-" {
				texts(member, path+"."+field.Name, visit)
			}
		}
	}
}

func TestNoTextFieldIsStoredUnredacted(t *testing.T) {
	const mail = "rahasia@example.com"
	rules, err := NewRules(settings.Default(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for target, done := 0, false; !done; target++ {
		e, name, n := &Entry{}, "", 0
		texts(reflect.ValueOf(&e.Command).Elem(), "", func(path string, text reflect.Value) {
			if n++; n-1 != target {
				return
			}
			switch name = path; text.Kind() {
			case reflect.String:
				text.SetString(mail)
			case reflect.Map:
				text.Set(reflect.ValueOf(events.Profile{mail: mail}))
			default:
				text.SetBytes([]byte(`{"reasoning":"` + mail + `"}`))
			}
		})
		done = name == ""
		(&decider{work: &work{Rules: rules, u: NewUser("ayu", 0), e: e}}).redact(nil)
		if raw := strings.Contains(string(e.Append(nil)), "rahasia"); !done && raw != slices.Contains(unredacted, name) {
			t.Errorf("%s is stored unredacted: %v", name, raw)
		}
	}
}
