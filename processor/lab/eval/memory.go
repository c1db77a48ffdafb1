package eval

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

// history is a line of a memory file: one user's sessions, and questions about them.
type history struct {
	Sessions []struct {
		Time  time.Time `json:"time"`
		Turns []struct {
			message
			ID label `json:"id"`
		} `json:"turns"`
	} `json:"sessions"`
	Questions []question `json:"questions"`
}

type question struct {
	Question string  `json:"question"`
	Evidence []label `json:"evidence"`
}

func (h *history) check() error {
	if len(h.Sessions) == 0 || len(h.Questions) == 0 {
		return errors.New(`"sessions" and "questions" must both have something in them`)
	}
	seen := map[label]bool{}
	for s, session := range h.Sessions {
		for i, turn := range session.Turns {
			err := session.Turns[i].check()
			if err == nil && turn.ID != "" && seen[turn.ID] {
				err = fmt.Errorf("an earlier turn has the id %q too", turn.ID)
			}
			seen[turn.ID] = true
			if err != nil {
				return fmt.Errorf("session %d, turn %d: %w", s+1, i+1, err)
			}
		}
	}
	for i, q := range h.Questions {
		if strings.TrimSpace(q.Question) == "" || q.Evidence == nil {
			return fmt.Errorf(`question %d: give its text in "question" and the ids of the turns that answer it in "evidence", which is [] if none does`, i+1)
		}
	}
	return nil
}

// MemoryReport says how well the turns that answer a question are recalled.
// Each recall figure is the mean share of a question's evidence that was found.
type MemoryReport struct {
	Users     int `json:"users"`
	Questions int `json:"questions"`
	// RecallAt5 and RecallAt10 count the first source turns, whatever their score.
	RecallAt5  Share `json:"recallAt5"`
	RecallAt10 Share `json:"recallAt10"`
	// ThresholdFigures are those at the configured minScore.
	ThresholdFigures
	Sweep []ThresholdFigures `json:"sweep"`
}

// ThresholdFigures are the results at one minScore, with the configured maxResults.
type ThresholdFigures struct {
	MinScore float64 `json:"minScore"`
	Recall   Share   `json:"recall"`
	// Foreign is the share of the next user's questions that recall anything.
	Foreign Share `json:"foreignAnswered"`
	// Unanswerable is the same for the questions without evidence.
	Unanswerable Share `json:"unanswerableAnswered"`
}

// Memory measures the histories of in at the configured minScore and at the given ones.
func Memory(ctx context.Context, config *settings.Settings, in io.Reader, minScores []float64, log zerolog.Logger) (*MemoryReport, error) {
	retrieval := config.Conversation.Retrieval
	minScores, err := sweep(minScores, retrieval.MinScore)
	if err != nil {
		return nil, err
	}
	histories, err := readLines(in, (*history).check)
	if err != nil {
		return nil, err
	}
	var commands script
	for i := range histories {
		h := &histories[i]
		sources, end := commands.tell(h)
		if unknown := h.value.unknownEvidence(sources); unknown > 0 {
			log.Warn().Int("line", h.line).Int("count", unknown).Msg("some evidence ids name no turn with text, and count as missed")
		}
		commands.rank(h.user(), h.value.Questions, end)
		commands.ask(h.user(), ownQuestion, h.value.Questions, end)
		commands.ask(h.user(), foreignQuestion, foreignQuestions(histories, i), end)
	}
	trial := *config
	trial.Retention.MemoryDays = max(trial.Retention.MemoryDays, keepDays)
	// One run serves every threshold, since a higher one only cuts the same list short.
	trial.Conversation.Retrieval.MinScore = minScores[0]
	answers, err := commands.fold(ctx, &trial, events.Window, log)
	if err != nil {
		return nil, err
	}

	report := &MemoryReport{Users: len(histories)}
	for _, h := range histories {
		report.Questions += len(h.value.Questions)
	}
	report.RecallAt5 = measure(histories, answers, rankedQuestion, 0, 5).Recall
	report.RecallAt10 = measure(histories, answers, rankedQuestion, 0, rankedResults).Recall
	for _, minScore := range minScores {
		figures := measure(histories, answers, ownQuestion, minScore, retrieval.MaxResults)
		report.Sweep = append(report.Sweep, figures)
		if minScore == retrieval.MinScore {
			report.ThresholdFigures = figures
		}
	}
	return report, nil
}

const (
	// keepDays keeps retention from hiding what recall would find.
	keepDays      = 36500
	rankedResults = 10
)

// The ways in which a question is put. Each starts the ids of its commands.
const (
	rankedQuestion  = "ranked question"
	ownQuestion     = "question"
	foreignQuestion = "foreign question"
)

// firstDay is when a history without times begins.
var firstDay = time.Date(2025, time.January, 1, 9, 0, 0, 0, time.UTC)

// tell adds a history's sessions, each closed. It returns the ids of their turns and the last time.
func (s *script) tell(h *numbered[history]) (ids map[label]bool, at time.Time) {
	ids, at = map[label]bool{}, firstDay
	for n, session := range h.value.Sessions {
		at = at.AddDate(0, 0, 1)
		if !session.Time.IsZero() {
			at = session.Time
		}
		before := len(*s)
		for i, turn := range session.Turns {
			id := string(turn.ID)
			if id == "" {
				id = fmt.Sprintf("session %d, %s", n+1, turnID(i))
			}
			s.say(h.user(), id, at, &turn.message)
		}
		for _, said := range (*s)[before:] {
			ids[label(said.ID)] = true
		}
		*s = append(*s, command{Type: events.CommandClose, UserID: h.user(), ID: fmt.Sprint("end of session ", n+1), Time: at})
	}
	return ids, at
}

// rank puts each question as a recall command with no threshold.
func (s *script) rank(user string, questions []question, at time.Time) {
	for i, q := range questions {
		*s = append(*s, command{
			Type: events.CommandRecall, UserID: user, ID: questionID(rankedQuestion, i), Time: at,
			Query: q.Question, Limit: rankedResults, MinScore: new(0.0),
		})
	}
}

// ask puts each question as the first turn of a session of its own, so that only the memories
// that reach its window count. The reset keeps the question itself out of the user's memory.
func (s *script) ask(user, kind string, questions []question, at time.Time) {
	const session = "questions"
	for i, q := range questions {
		id := questionID(kind, i)
		*s = append(*s,
			command{Type: events.CommandTurn, UserID: user, SessionID: session, ID: id, Time: at, Role: events.RoleUser, Content: q.Question},
			command{Type: events.CommandReset, UserID: user, SessionID: session, ID: "reset after " + id, Time: at},
			command{Type: events.CommandClose, UserID: user, SessionID: session, ID: "close after " + id, Time: at})
	}
}

func questionID(kind string, i int) string { return fmt.Sprint(kind, " ", i+1) }

func (h *history) unknownEvidence(ids map[label]bool) (unknown int) {
	for _, q := range h.Questions {
		for _, id := range q.Evidence {
			if !ids[id] {
				unknown++
			}
		}
	}
	return unknown
}

func foreignQuestions(histories []numbered[history], i int) []question {
	if len(histories) < 2 {
		return nil
	}
	return histories[(i+1)%len(histories)].value.Questions
}

func measure(histories []numbered[history], answers map[cause]*events.Event, kind string, minScore float64, places int) ThresholdFigures {
	var recall, foreign, unanswerable tally
	for i, h := range histories {
		for n, q := range h.value.Questions {
			sources := sourcesOf(answers[cause{h.user(), questionID(kind, n)}], minScore, places)
			if len(q.Evidence) == 0 {
				unanswerable.count(len(sources) > 0)
				continue
			}
			var found tally
			for _, id := range slices.Compact(slices.Sorted(slices.Values(q.Evidence))) {
				found.count(slices.Contains(sources, string(id)))
			}
			recall.add(found.part / found.whole)
		}
		for n := range foreignQuestions(histories, i) {
			foreign.count(len(sourcesOf(answers[cause{h.user(), questionID(foreignQuestion, n)}], minScore, places)) > 0)
		}
	}
	return ThresholdFigures{MinScore: minScore, Recall: recall.share(), Foreign: foreign.share(), Unanswerable: unanswerable.share()}
}

// sourcesOf returns the first turns that an answer names. A memory from several turns takes as many places.
func sourcesOf(answer *events.Event, minScore float64, places int) (sources []string) {
	if answer == nil {
		return nil
	}
	for _, memory := range answer.Memories {
		for _, id := range memory.SourceIDs {
			if memory.Score >= minScore && len(sources) < places && !slices.Contains(sources, id) {
				sources = append(sources, id)
			}
		}
	}
	return sources
}
