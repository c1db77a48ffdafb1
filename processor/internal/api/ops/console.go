package ops

import (
	"context"
	"time"

	"github.com/turnfold/turnfold/processor/internal/api/console"
	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
)

const (
	// IssueCode keeps a token under a sign-in code for the console. The code grants nothing
	// that the caller does not hold already, since the caller supplies the token.
	IssueCode rpc.Verb[CodeRequest, rpc.None, Code] = "console-code"

	getSamples rpc.Verb[time.Time, rpc.None, []console.Sample] = "activity"
)

// CodeRequest is the request of [IssueCode].
type CodeRequest struct {
	Token string `json:"token"`
}

// Code is the result of [IssueCode].
type Code struct {
	Code string `json:"code"`
	// URL is where the instance that answered serves the HTTP API, or "".
	URL string `json:"url"`
}

// HandleConsole adds the calls that the console needs. apiURL fails while the instance is starting.
func HandleConsole(server *rpc.Server, codes console.Codes, recorder *console.Recorder, apiURL func() (string, error)) {
	IssueCode.Handle(server, func(ctx context.Context, r CodeRequest, _ rpc.Answer[rpc.None]) (Code, error) {
		url, err := apiURL()
		if err != nil {
			return Code{}, rpc.Temporary(err)
		}
		code, err := codes.Issue(ctx, r.Token)
		return Code{code, url}, err
	})
	getSamples.Handle(server, func(_ context.Context, from time.Time, _ rpc.Answer[rpc.None]) ([]console.Sample, error) {
		return recorder.Since(from, time.Now()), nil
	})
}

// Activity charts what the running instances did lately, and names those that did not answer.
func Activity(ctx context.Context, c rpc.Caller, step time.Duration) (chart console.Chart, missing []string, err error) {
	instances, err := getInstances.Call(ctx, c, rpc.None{}, nil)
	if err != nil {
		return chart, nil, err
	}
	start := console.ChartStart(time.Now(), step)
	var all [][]console.Sample
	for _, instance := range instances {
		c.Instance = instance
		samples, err := getSamples.Call(ctx, c, start, nil)
		if err != nil {
			missing = append(missing, instance)
		}
		all = append(all, samples)
	}
	return console.NewChart(start, step, all), missing, nil
}
