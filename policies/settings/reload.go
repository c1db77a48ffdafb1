package settings

import (
	"reflect"
	"strings"
)

// IsEmpty reports whether a file's content sets nothing: it is blank, all comments, or {}.
func IsEmpty(data []byte) bool {
	d := &decoder{lines: map[string]int{}}
	root := d.document(data)
	return len(d.problems) == 0 && (root == nil || len(root.Content) == 0 && (root.Value == "" || isNull(root)))
}

// KeepFixed gives s the running values of the settings that change only at a start,
// and returns the keys in which s differed.
func (s *Settings) KeepFixed(running *Settings) (keys []string) {
	keys = keepValue("namespace", reflect.ValueOf(&s.Namespace).Elem(), reflect.ValueOf(running.Namespace))
	keys = append(keys, keepValue("embedding", reflect.ValueOf(&s.Embedding).Elem(), reflect.ValueOf(running.Embedding))...)
	keys = append(keys, keepValue("limits.waitingPerUser", reflect.ValueOf(&s.Limits.WaitingPerUser).Elem(), reflect.ValueOf(running.Limits.WaitingPerUser))...)
	return append(keys, keepValue("processor", reflect.ValueOf(&s.Processor).Elem(), reflect.ValueOf(running.Processor))...)
}

func keepValue(key string, next, running reflect.Value) (keys []string) {
	switch {
	case reflect.DeepEqual(next.Interface(), running.Interface()):
		return nil
	case next.Kind() != reflect.Struct:
		next.Set(running)
		return []string{key}
	}
	for field := range next.Type().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, keepValue(key+"."+name, next.FieldByIndex(field.Index), running.FieldByIndex(field.Index))...)
	}
	return keys
}
