package health

import "fmt"

// Level says how much a finding matters.
type Level string

// The levels, from the least to the most serious.
const (
	OK Level = "ok"
	// Note is something that Turnfold cannot check, or a choice that is worth knowing of.
	Note Level = "note"
	// Warning is something that may be intended, or that does no harm yet.
	Warning Level = "warning"
	// Problem means that users are not served, or that data is at risk.
	Problem Level = "problem"
)

// Finding is the outcome of one check. It holds no user's id or text.
type Finding struct {
	// Check names what was examined, such as "disk".
	Check string `json:"check"`
	Level Level  `json:"level"`
	// Instance is set if the finding is about one instance.
	Instance string `json:"instance,omitzero"`
	Message  string `json:"message"`
	// Advice says what to do. Every level but OK has it.
	Advice string `json:"advice,omitzero"`
}

// Report collects the findings of one check.
type Report struct {
	Check    string
	Findings []Finding
}

// Add notes a finding.
func (r *Report) Add(level Level, advice, format string, args ...any) {
	r.Findings = append(r.Findings, Finding{Check: r.Check, Level: level, Message: fmt.Sprintf(format, args...), Advice: advice})
}

// Failed notes that the check could not be made.
func (r *Report) Failed(err error) []Finding {
	r.Add(Problem, "Check that the NATS server is up and that each stream has a leader, and try again.", "could not be checked: %v", err)
	return r.Findings
}

// Otherwise returns the findings or, if there are none, one that says that all is well.
func (r *Report) Otherwise(format string, args ...any) []Finding {
	if len(r.Findings) == 0 {
		r.Add(OK, "", format, args...)
	}
	return r.Findings
}

func mebibytes[T int64 | uint64](bytes T) string {
	return fmt.Sprintf("%.0f MiB", float64(bytes)/(1<<20))
}
