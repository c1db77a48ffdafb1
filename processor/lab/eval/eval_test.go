package eval

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

const dialogueLine = `{"turns":[` +
	`{"role":"user","text":"Where is my parcel? It was shipped on Monday.","topic":"parcel"},` +
	`{"role":"assistant","text":"Your parcel is at the depot and arrives tomorrow."},` +
	`{"role":"user","text":"ok","topic":"parcel"},{"role":"assistant","text":" "},` +
	`{"role":"user","text":"I also need to find a vegetarian restaurant in Bandung for dinner.","topic":2}]}`

const historyLines = `{"sessions":[{"turns":[{"id":1,"role":"user","text":"My dog is called Rex"},{"role":"assistant","text":"Noted."}]},` +
	`{"turns":[{"id":2,"role":"user","text":"Saya tinggal di Bandung"}]}],` +
	`"questions":[{"question":"What is my dog called?","evidence":[1]},{"question":"Saya tinggal di mana?","evidence":[2,"lost"]},` +
	`{"question":"Which guitar do I play?","evidence":[]}]}
{"sessions":[{"time":"2019-01-01T00:00:00Z","turns":[{"id":"a","role":"user","text":"My locker code is 4821"}]},` +
	`{"time":"2024-01-01T00:00:00Z","turns":[{"id":"b","role":"user","text":"hello"}]}],` +
	`"questions":[{"question":"What is my locker code?","evidence":["a"]}]}
`

func TestTopicsSweepsThroughTheFold(t *testing.T) {
	report, err := Topics(t.Context(), settings.Default(), strings.NewReader(dialogueLine), []float64{1, 0.5}, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	if len(report.Sweep) != 2 || report.Sensitivity != 0.5 || *report.FalseSwitches != 0 || *report.Sweep[1].F1 != 1 || report.Resumed != nil {
		t.Errorf("got %s", cmp.Diff(&TopicsReport{}, report))
	}
}

func TestTopicFigures(t *testing.T) {
	turns := []struct {
		topic, change string
		id            int
	}{
		{"a", events.TopicNone, 1}, {"a", events.TopicNone, 1}, {"b", events.TopicSwitched, 2}, {"b", events.TopicSwitched, 3},
		{"a", events.TopicResumed, 1}, {"a", events.TopicNone, 1}, {"b", events.TopicNone, 1}, {"b", events.TopicNone, 1},
	}
	var line []string
	windows := map[cause]*events.Event{}
	for i, turn := range turns {
		line = append(line, `{"role":"user","text":"x","topic":"`+turn.topic+`"}`)
		windows[cause{"1", turnID(i)}] = &events.Event{Topic: events.Topic{ID: turn.id, Change: turn.change}}
	}
	dialogues, err := readLines(strings.NewReader(`{"turns":[`+strings.Join(line, ",")+`]}`), (*dialogue).check)
	if err != nil {
		t.Fatal(err)
	}
	var counts topicCounts
	counts.add(&dialogues[0], windows)
	want := TopicFigures{Pk: new(0.286), Precision: new(0.667), Recall: new(0.667), F1: new(0.667), FalseSwitches: new(0.25), Resumed: new(0.5)}
	if diff := cmp.Diff(want, counts.figures(0)); diff != "" {
		t.Error(diff)
	}
}

func TestMemoryReadsAFileAsPeopleSaveIt(t *testing.T) {
	figures := ThresholdFigures{MinScore: 0.7, Recall: new(0.833), Foreign: new(0.0), Unanswerable: new(0.0)}
	want := &MemoryReport{
		Users: 2, Questions: 4, RecallAt5: new(0.833), RecallAt10: new(0.833), ThresholdFigures: figures,
		Sweep: []ThresholdFigures{{Recall: new(0.833), Foreign: new(1.0), Unanswerable: new(1.0)}, figures},
	}
	for _, file := range []string{historyLines, "\ufeff\r\n" + strings.ReplaceAll(strings.ReplaceAll(historyLines, "\n", "\r\n\r\n"), `"role":"user"`, `"Role":"User"`)} {
		var warnings strings.Builder
		got, err := Memory(t.Context(), settings.Default(), strings.NewReader(file), []float64{0}, zerolog.New(&warnings))
		if diff := cmp.Diff(want, got); err != nil || diff != "" || !strings.Contains(warnings.String(), "name no turn") {
			t.Errorf("%v %s\n%s", err, &warnings, diff)
		}
	}
}

func TestMemoryCountsOnlyWhatATurnWouldGet(t *testing.T) {
	config := settings.Default()
	config.Conversation.Retrieval.Enabled = false
	got, err := Memory(t.Context(), config, strings.NewReader(historyLines), nil, zerolog.Nop())
	if err != nil || *got.Recall != 0 || *got.RecallAt5 == 0 {
		t.Errorf("%v %s", err, cmp.Diff(&MemoryReport{}, got))
	}
}

func TestABadFileIsRefusedWithItsLine(t *testing.T) {
	for file, want := range map[string]string{
		"":                        "no chats",
		"\n[1]":                   "line 2: expected one chat",
		historyLines:              `line 1: "turns" is missing`,
		`{"turns":[{"text":""}]}`: `line 1: turn 1: "role"`,
		`{"turns":[{"role":"user","content":"Hi"}]}`:                                          `"text" is missing`,
		`{"turns":[{"role":"user","text":"Hi"}]}`:                                             "no turn has a label",
		"\n\n" + strings.Replace(dialogueLine, `"ok"`, `"`+strings.Repeat("x", 2<<20)+`"`, 1): "line 3: ",
	} {
		if _, err := Topics(t.Context(), settings.Default(), strings.NewReader(file), nil, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want %q", file, err, want)
		}
	}
	for file, want := range map[string]string{
		dialogueLine: `"sessions" and "questions"`,
		strings.Replace(historyLines, `"id":2`, `"id":1`, 1):      "line 1: session 2, turn 1: an earlier turn",
		strings.Replace(historyLines, `,"evidence":["a"]`, "", 1): "line 2: question 1",
	} {
		if _, err := Memory(t.Context(), settings.Default(), strings.NewReader(file), nil, zerolog.Nop()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want %q", file, err, want)
		}
	}
}
