package state

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/turnfold/turnfold/events"
)

var update = flag.Bool("update-fields", false, "add new stored fields to testdata/fields.txt")

// storedFields lists the number, name and type of every field that is stored, in any package.
func storedFields() (lines []string) {
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(t reflect.Type) {
		for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map || t.Kind() == reflect.Array {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct || seen[t] || !strings.Contains(t.PkgPath(), "turnfold") {
			return
		}
		seen[t] = true
		for field := range t.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("cbor"), ",")
			if key == "-" || !field.IsExported() && !field.Anonymous {
				continue
			}
			if visit(field.Type); !field.Anonymous || key != "" {
				if key == "" {
					key = fmt.Sprint("place ", field.Index[0])
				}
				lines = append(lines, fmt.Sprintf("%s %s: %s %s", t, key, field.Name, field.Type.Kind()))
			}
		}
	}
	for _, record := range []any{Entry{}, root{}, core{}, resultsPiece{}, original{}} {
		visit(reflect.TypeOf(record))
	}
	slices.Sort(lines)
	return lines
}

func TestStoredFieldsKeepTheirNumbers(t *testing.T) {
	const path = "testdata/fields.txt"
	if *update {
		if err := os.WriteFile(path, []byte(strings.Join(storedFields(), "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	pinned, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	want, got := strings.Split(strings.TrimSpace(strings.ReplaceAll(string(pinned), "\r", "")), "\n"), storedFields()
	for _, line := range want {
		if !slices.Contains(got, line) {
			t.Errorf("%s has changed, so what is stored would be misread", line)
		}
	}
	for _, line := range got {
		if !slices.Contains(want, line) {
			t.Errorf("%s is new; run: go test ./state -run Stored -update-fields", line)
		}
	}
}

func TestStoredConstantsKeepTheirValues(t *testing.T) {
	got := fmt.Sprintf("%d %d %d",
		[]stepKind{stepToolTimeout, stepCloseIdle, stepCloseFull, stepCloseCrowded, stepExpire, stepEndValues, stepFail, stepGiveUp, stepEndBurst, stepHandoffTimeout, stepApprovalTimeout, stepForget},
		[]phase{phaseClosed, phaseBot, phaseWaiting, phaseHuman},
		[]callState{callOpen, callAbandoned, callAnswered, callRefused, callPending},
	) + fmt.Sprintf("%d", append([]events.Party{events.PartyUser}, events.Services...))
	if want := "[0 1 2 3 4 5 6 7 8 9 10 11] [0 1 2 3] [0 1 2 3 4][0 1 2 3 4 5]"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestEveryCommandHasItsBehaviour(t *testing.T) {
	for _, spec := range events.Commands {
		if behaviourOf(&events.Command{Type: spec.Type, Role: spec.Role, Human: spec.Human}).apply == nil {
			t.Errorf("%s %s has none", spec.Type, spec.Role)
		}
	}
	if len(behaviours) != len(events.Commands) {
		t.Error("a behaviour has no command")
	}
}
