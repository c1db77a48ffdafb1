package state

import (
	"reflect"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
)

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
