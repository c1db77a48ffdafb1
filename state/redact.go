package state

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/redaction"
	"github.com/turnfold/turnfold/policies/settings"
)

func maskValue(kind redaction.Kind, _ string) string { return redaction.Mask(kind) }

// mask redacts text whose values nobody will need again.
func (r *Rules) mask(text string) string {
	if r.redactor == nil || text == "" {
		return text
	}
	return r.redactor.Text(text, maskValue)
}

// redact replaces the entry's command with its redacted copy.
func (d *decider) redact() {
	if d.redactor == nil || d.recorded != nil {
		return
	}
	c := &d.e.Command
	d.written = c.ToolCalls
	d.mint = &mint{Rules: d.Rules, u: d.u, episode: d.e.Episode, fromUser: c.Role == events.RoleUser, room: maxOriginalsBytes - d.u.originals.size}
	if c.Role == events.RoleTool {
		d.mint.room -= maxOriginalsBytes / 4 // a long result must leave room for what the user types
	}
	metadata := c.Metadata
	redactCommand(d.mint, reflect.ValueOf(c).Elem())
	d.e.RealMetadata = d.mint.realMetadata(c.Metadata, metadata)
}

// fieldRedactor redacts a value in place. It must not change what the value pointed to.
type fieldRedactor func(*mint, reflect.Value)

// redactCommand follows from the type, so that a new field is redacted unless its tag says otherwise.
var redactCommand = redactorOf(reflect.TypeFor[events.Command](), "")

// redactorOf returns nil for a type that needs no redaction, and panics for one that it cannot redact.
func redactorOf(t reflect.Type, tag string) fieldRedactor {
	switch {
	case tag == "none" || t == reflect.TypeFor[time.Time]():
		return nil
	case t == reflect.TypeFor[events.Content]():
		return whole((*mint).content)
	case t == reflect.TypeFor[events.Profile]():
		return whole((*mint).profile)
	case t == reflect.TypeFor[jsontext.Value]() && tag == "unsigned":
		return whole((*mint).providerData)
	case t == reflect.TypeFor[jsontext.Value]():
		return whole((*mint).json)
	}
	switch t.Kind() {
	case reflect.Bool, reflect.Int, reflect.Float64:
		return nil
	case reflect.String:
		if tag == "mask" {
			return func(m *mint, v reflect.Value) { v.SetString(m.mask(v.String())) }
		}
		return func(m *mint, v reflect.Value) { v.SetString(m.text(v.String())) }
	case reflect.Struct:
		return structRedactor(t)
	case reflect.Pointer, reflect.Slice:
		if element := redactorOf(t.Elem(), tag); element != nil {
			return copyingRedactor(t, element)
		}
		return nil
	}
	panic("state: a command has a field of the type " + t.String() + ", which redactorOf must learn to redact")
}

func whole[T any](redact func(*mint, T) T) fieldRedactor {
	return func(m *mint, v reflect.Value) {
		value := v.Addr().Interface().(*T)
		*value = redact(m, *value)
	}
}

func structRedactor(t reflect.Type) fieldRedactor {
	var indexes []int
	var redactors []fieldRedactor
	for field := range t.Fields() {
		if redact := redactorOf(field.Type, field.Tag.Get("redact")); redact != nil {
			indexes, redactors = append(indexes, field.Index[0]), append(redactors, redact)
		}
	}
	if len(indexes) == 0 {
		return nil
	}
	return func(m *mint, v reflect.Value) {
		for i, index := range indexes {
			if field := v.Field(index); !field.IsZero() {
				redactors[i](m, field)
			}
		}
	}
}

// copyingRedactor redacts a copy of what a pointer or a slice refers to.
func copyingRedactor(t reflect.Type, element fieldRedactor) fieldRedactor {
	if t.Kind() == reflect.Pointer {
		return func(m *mint, v reflect.Value) {
			clone := reflect.New(t.Elem())
			clone.Elem().Set(v.Elem())
			element(m, clone.Elem())
			v.Set(clone)
		}
	}
	return func(m *mint, v reflect.Value) {
		v.Set(reflect.AppendSlice(reflect.Zero(t), v))
		for i := range v.Len() {
			element(m, v.Index(i))
		}
	}
}

func (m *mint) profile(written events.Profile) events.Profile {
	profile := make(events.Profile, len(written))
	for _, key := range slices.Sorted(maps.Keys(written)) {
		profile[m.mask(key)] = m.maskMember(key, written[key])
	}
	return profile
}

// providerData is kept whole or not at all, since a signature covers the exact text.
func (m *mint) providerData(data jsontext.Value) jsontext.Value {
	if !bytes.Equal(m.redactor.JSON(data, maskValue), data) {
		return nil
	}
	return data
}

func (m *mint) json(value jsontext.Value) jsontext.Value { return m.redactor.JSON(value, m.replace) }

// maskMember masks a value with its key as context, so that {"password": "tulip"} is caught.
func (r *Rules) maskMember(key, value string) string {
	prefix := key + ": "
	if masked, ok := strings.CutPrefix(r.mask(prefix+value), prefix); ok {
		return masked
	}
	return r.mask(value)
}

// realMetadata says how to restore metadata, since a channel may need it exactly to deliver a reply.
func (m *mint) realMetadata(redacted, written []byte) string {
	switch {
	case !m.holds() || bytes.Equal(redacted, written):
		return ""
	case m.restores(string(redacted), string(written)):
		return byPlaceholders
	default:
		return m.replace(verbatim, string(written))
	}
}

// restores reports whether placeholders give back the JSON that was written.
// They do not where a number became a string, or a value was spelt a second way.
func (m *mint) restores(redacted, written string) bool {
	if !m.holds() || redacted == written {
		return true
	}
	got, _ := m.restore(redacted, true, m.value)
	want, _ := m.restore(written, true, m.value)
	return got == want
}

func (m *mint) holds() bool { return m.settings.Privacy.Redaction == settings.RedactionPlaceholder }

func (m *mint) content(content events.Content) events.Content {
	content.Text, content.Parts = m.text(content.Text), slices.Clone(content.Parts)
	for i := range content.Parts {
		part := &content.Parts[i]
		part.Text = m.text(part.Text)
		if part.Image != nil && !strings.HasPrefix(part.Image.URL, "data:") {
			// A placeholder would break the address, so the picture goes with it.
			if m.mask(part.Image.URL) != part.Image.URL {
				*part = events.Part{Type: events.PartText, Text: "[image at " + m.text(part.Image.URL) + "]"}
			}
		}
		if part.File != nil {
			part.File = &events.File{ID: part.File.ID, Name: m.mask(part.File.Name), Data: part.File.Data}
		}
	}
	return content
}

func (m *mint) text(s string) string {
	if s == "" {
		return s
	}
	return m.redactor.Text(m.disarm(s), m.replace)
}
