package window

import (
	"slices"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/summary"
)

// ReplaceResults puts text in the place of every result of one tool, and leaves the calls
// beside them as they are. A written summary goes, since it may repeat one.
func (e *Editor) ReplaceResults(tool, text string) {
	var ids []string
	var calls []events.ToolCall
	for m := range e.all {
		switch {
		case m.Flags&hasCalls != 0:
			calls = m.decode().ToolCalls
		case m.Kind == Result && len(calls) > 0: // results follow their message in the order of its calls
			if calls[0].Function.Name == tool {
				ids = append(ids, m.ID)
			}
			calls = calls[1:]
		}
	}
	if s := e.Summary; s != nil {
		s.Lines = slices.DeleteFunc(s.Lines, func(l summary.Line) bool { return l.Kind == summary.Mention && l.Name == tool })
		s.Written, s.Asked, s.shown = nil, nil, nil
		for i := range s.Lines {
			if l := &s.Lines[i]; l.Kind == summary.Call && l.Name == tool {
				ids = append(ids, l.CallID)
			}
		}
	}
	for _, id := range ids {
		e.SetResult(id, tool, events.Text(text))
	}
}
