package settings_test

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/turnfold/turnfold/policies/settings"
)

func TestTheManualHasEveryKeyAndItsExamplesAreValid(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	var data []byte
	for _, path := range pages {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		data = append(data, page...)
	}
	for _, example := range regexp.MustCompile("(?s)```yaml(.*?)```").FindAllSubmatch(data, -1) {
		if warnings := parse(t, string(example[1])).Warnings(); warnings != nil {
			t.Error(warnings)
		}
	}
	var visit func(reflect.Type)
	visit = func(section reflect.Type) {
		switch section.Kind() {
		case reflect.Map, reflect.Slice:
			visit(section.Elem())
		case reflect.Struct:
			for field := range section.Fields() {
				key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				if key != "-" && !regexp.MustCompile("(## |[`.])"+key+`\b`).Match(data) {
					t.Errorf("%s is not documented", key)
				}
				visit(field.Type)
			}
		}
	}
	visit(reflect.TypeFor[settings.Settings]())
}
