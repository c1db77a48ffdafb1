package store

import (
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/turnfold/turnfold/processor/internal/storage/golden"
)

const storedMark = `{"version":1,"epoch":2,"next":{"commit":3,"entry":4,"event":5},"tip":6,"inbox":7,"timer":{"seq":8,"due":10},"since":9}`

func TestTheStoredFormOfAMark(t *testing.T) {
	mark := Mark{Version: markVersion, Epoch: 2, Since: 9, Progress: Progress{Next: Position{Commit: 3, Entry: 4, Event: 5}, Tip: 6, Inbox: 7, Timer: Timer{Seq: 8, Due: 10}}}
	data, err := json.Marshal(mark)
	golden.Same(t, string(data), err, storedMark)
	got, err := ReadMark(Message{Seq: 1, Data: []byte(storedMark)})
	golden.Same(t, got, err, mark)
}

func FuzzReadMark(f *testing.F) {
	f.Add([]byte(storedMark))
	f.Fuzz(func(t *testing.T, data []byte) {
		if mark, err := ReadMark(Message{Seq: 1, Data: data}); (err == nil) != (mark.Since != 0) {
			t.Errorf("got %+v and %v", mark, err)
		}
	})
}
