package eval

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

// dialogue is a line of a topics file.
type dialogue struct {
	Turns []struct {
		message
		Switch *bool `json:"switch"`
		Topic  label `json:"topic"`
	} `json:"turns"`
}

func (d *dialogue) check() error {
	if len(d.Turns) == 0 {
		return errors.New(`"turns" is missing or empty`)
	}
	for i := range d.Turns {
		if err := d.Turns[i].check(); err != nil {
			return fmt.Errorf("turn %d: %w", i+1, err)
		}
	}
	return nil
}

// switches returns the labels. A turn without "switch" is one if its topic differs from the last one named.
func (d *dialogue) switches() (labels []bool, labelled bool) {
	var topic label
	for _, turn := range d.Turns {
		switched := turn.Topic != "" && topic != "" && turn.Topic != topic
		if turn.Switch != nil {
			switched = *turn.Switch
		}
		if turn.Topic != "" {
			topic = turn.Topic
		}
		labels, labelled = append(labels, switched), labelled || turn.Switch != nil || turn.Topic != ""
	}
	return labels, labelled
}

// TopicsReport says how well topic switches are found.
type TopicsReport struct {
	Dialogues int `json:"dialogues"`
	// TopicFigures are those at the configured sensitivity.
	TopicFigures
	Sweep []TopicFigures `json:"sweep"`
}

// TopicFigures are the results at one sensitivity. All but Pk count only user
// turns after a dialogue's first turn.
type TopicFigures struct {
	Sensitivity float64 `json:"sensitivity"`
	// Pk is how often two nearby turns are wrongly put in one topic or in two. Lower is better.
	Pk        Share `json:"pk"`
	Precision Share `json:"precision"`
	Recall    Share `json:"recall"`
	F1        Share `json:"f1"`
	// FalseSwitches is the share of follow-ups taken for switches.
	FalseSwitches Share `json:"falseSwitches"`
	// Resumed is the share of returns to an earlier topic that resumed that very topic.
	Resumed Share `json:"resumed"`
}

// Topics measures the dialogues of in at the configured sensitivity and at the given ones.
func Topics(ctx context.Context, config *settings.Settings, in io.Reader, sensitivities []float64, log zerolog.Logger) (*TopicsReport, error) {
	configured := config.Conversation.TopicSwitch.Sensitivity
	sensitivities, err := sweep(sensitivities, configured)
	if err != nil {
		return nil, err
	}
	dialogues, err := readLines(in, (*dialogue).check)
	if err != nil {
		return nil, err
	}
	var commands script
	anyLabel := false
	for _, d := range dialogues {
		_, labelled := d.value.switches()
		anyLabel = anyLabel || labelled
		for i := range d.value.Turns {
			commands.say(d.user(), turnID(i), time.Time{}, &d.value.Turns[i].message)
		}
	}
	if !anyLabel {
		return nil, errors.New(`no turn has a label: add "switch": true to each turn that changes the subject`)
	}

	report := &TopicsReport{Dialogues: len(dialogues)}
	trial := *config
	trial.Conversation.TopicSwitch.Detection = settings.DetectionAuto
	for _, sensitivity := range sensitivities {
		trial.Conversation.TopicSwitch.Sensitivity = sensitivity
		windows, err := commands.fold(ctx, &trial, events.Window, log)
		if err != nil {
			return nil, err
		}
		var counts topicCounts
		for i := range dialogues {
			counts.add(&dialogues[i], windows)
		}
		figures := counts.figures(sensitivity)
		report.Sweep = append(report.Sweep, figures)
		if sensitivity == configured {
			report.TopicFigures = figures
		}
	}
	return report, nil
}

func turnID(i int) string { return fmt.Sprint("turn ", i+1) }

type topicCounts struct{ pk, precision, recall, falseSwitches, resumed tally }

func (c *topicCounts) add(d *numbered[dialogue], windows map[cause]*events.Event) {
	labels, _ := d.value.switches()
	found := make([]bool, len(labels))
	ids := map[label]int{}
	for i, turn := range d.value.Turns {
		window := windows[cause{d.user(), turnID(i)}]
		if window == nil {
			continue
		}
		if i > 0 {
			found[i] = window.Topic.Change != events.TopicNone
			c.judge(labels[i], found[i])
		}
		if turn.Topic != "" {
			if id, known := ids[turn.Topic]; known && labels[i] {
				c.resumed.count(window.Topic.Change == events.TopicResumed && window.Topic.ID == id)
			}
			ids[turn.Topic] = window.Topic.ID
		}
	}
	if share := pk(labels, found); share.whole > 0 {
		c.pk.add(share.part / share.whole)
	}
}

func (c *topicCounts) judge(labelled, found bool) {
	if found {
		c.precision.count(labelled)
	}
	if labelled {
		c.recall.count(found)
	} else {
		c.falseSwitches.count(found)
	}
}

func (c *topicCounts) figures(sensitivity float64) TopicFigures {
	f1 := tally{part: 2 * c.recall.part, whole: c.precision.whole + c.recall.whole}
	return TopicFigures{
		Sensitivity: sensitivity, Pk: c.pk.share(), Precision: c.precision.share(), Recall: c.recall.share(),
		F1: f1.share(), FalseSwitches: c.falseSwitches.share(), Resumed: c.resumed.share(),
	}
}

// pk slides a span of half the mean topic length over a dialogue, and counts
// where just one of the two lists has a switch within it.
func pk(labels, found []bool) (wrong tally) {
	topics := 1
	for _, switched := range labels[1:] {
		if switched {
			topics++
		}
	}
	span := max(2, int(math.RoundToEven(float64(len(labels))/float64(2*topics))))
	for first := 0; first+span <= len(labels); first++ {
		end := min(first+span+1, len(labels))
		wrong.count(slices.Contains(labels[first+1:end], true) != slices.Contains(found[first+1:end], true))
	}
	return wrong
}
