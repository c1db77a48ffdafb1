package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
)

const (
	maxAttempts = 3
	// maxResultBytes leaves room in a command for the escapes of JSON.
	maxResultBytes = 512 << 10
	// maxErrorBytes bounds a tool's own account of a failure.
	maxErrorBytes = 4 << 10
)

// target is where a tool runs.
type target interface {
	// call makes one attempt. A failure that the tool itself reports is a result.
	call(context.Context, *events.Event) (result string, _ *failure)
	// idempotent says whether the target vouches that a repeated call does no harm.
	idempotent(ctx context.Context, tool string) bool
}

// failure is an attempt without an answer from the tool.
type failure struct {
	// cause is for the model and the log, so it names no host and quotes no user.
	cause string
	// notRun says that the call surely had no effect.
	notRun bool
	// err, unless nil, is the detail for the log.
	err error
}

// targetOf returns nil if the tool is not this runner's.
func (r *Runner) targetOf(tool string) target {
	r.mu.Lock()
	defer r.mu.Unlock()
	name, assigned := r.assignment.Tools[tool]
	if e := r.config.Load().endpoints[tool]; assigned && name == "" && e != nil {
		return e
	}
	if s := r.servers[name]; assigned && s != nil {
		return s
	}
	return nil
}

// run returns what the model is told of a call.
func (r *Runner) run(ctx context.Context, call *events.Event, redelivered bool, log zerolog.Logger) string {
	r.mu.Lock()
	awaitedFor := r.assignment.timeout()
	r.mu.Unlock()
	to, tool := r.targetOf(call.Name), r.config.Load().tools[call.Name]
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(tool.Timeout(), awaitedFor))
	defer cancel()
	repeatable := func() bool {
		if tool.Idempotent != nil {
			return *tool.Idempotent
		}
		return to.idempotent(ctx, call.Name)
	}

	mayHaveRun := redelivered
	last := &failure{cause: "the tool runner stopped during the call"}
	switch {
	case to == nil:
		last.cause = "the tool is no longer configured"
	case time.Since(call.Time) > awaitedFor: // the model has been told of the timeout, and may have called again
		last.cause = "the call waited too long for a tool runner"
	default:
		for attempt := 0; attempt < maxAttempts && (!mayHaveRun || repeatable()); attempt++ {
			pause(ctx, time.Duration(attempt)*500*time.Millisecond)
			if ctx.Err() != nil {
				break
			}
			result, failed := to.call(ctx, call)
			if failed == nil {
				return shorten(result, maxResultBytes)
			}
			last, mayHaveRun = failed, mayHaveRun || !failed.notRun
		}
	}
	log.Warn().Str("call", call.ID).Bool("mayHaveRun", mayHaveRun).Err(last.err).Msg(last.cause)
	if mayHaveRun {
		return client.ToolError(last.cause + ". The call may or may not have taken effect: check before you repeat anything that changes data.")
	}
	return client.ToolError(last.cause + ". The call was not run.")
}

// unanswered is the failure of a call that was sent.
func unanswered(ctx context.Context, err error) *failure {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &failure{cause: "the tool did not answer in time"}
	}
	return &failure{cause: "the tool's server gave no answer", err: err}
}

func unreachable(err error) *failure {
	return &failure{cause: "the tool's server cannot be reached", notRun: true, err: err}
}

func isDialError(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial"
}

// transport closes an idle connection before common servers do. A request that meets
// a closing connection has an unknown outcome, and so cannot be repeated.
var transport = func() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.IdleConnTimeout, t.MaxIdleConnsPerHost = time.Second, callsPerTool
	return t
}()

// shorten also replaces bytes that are not UTF-8.
func shorten(text string, limit int) string {
	if len(text) > limit {
		text = fmt.Sprintf("%s\n[cut after %d bytes]", text[:limit], limit)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

func variable(name string) (string, error) {
	value := strings.TrimSpace(os.Getenv(name))
	if value == "" {
		return "", fmt.Errorf("the variable %s is not set", name)
	}
	return value, nil
}
