package httpapi

import (
	"net/http"
	"strconv"
	"time"

	"github.com/turnfold/turnfold/policies/settings"
	"github.com/turnfold/turnfold/processor/internal/api/console"
	"github.com/turnfold/turnfold/processor/internal/api/ops"
	"github.com/turnfold/turnfold/processor/internal/api/ops/rpc"
	"github.com/turnfold/turnfold/processor/internal/health"
)

func init() {
	register(route{pattern: "GET /api/activity", handle: forOperators((*Server).getActivity), doc: operation{
		id: "getActivity", summary: "Chart traffic, latency, failures and lag",
		description: "For operators. It adds up the running instances, each of which remembers an hour since its start.",
		params:      []parameter{{name: "minutes", description: "How far back.", schema: oneOf("15", "5", "60")}}, result: schemaOf[activity],
	}}, route{pattern: "GET /api/status", handle: forOperators((*Server).getStatus), doc: operation{
		id: "getStatus", summary: "Get the instances, partitions and streams", description: "For operators.", result: schemaOf[ops.Status],
	}}, route{pattern: "GET /api/doctor", handle: forOperators((*Server).getFindings), doc: operation{
		id: "diagnose", summary: "Check the installation", description: "For operators. The findings of turnfold doctor.", result: schemaOf[page[health.Finding]],
	}}, route{pattern: "GET /api/settings", handle: forOperators(getSettings), doc: operation{
		id: "getSettings", summary: "Get this instance's settings in force",
		description: "For operators. Issuers, MCP servers and every URL are left out, since they can hold credentials.", result: schemaOf[tree],
	}}, route{pattern: "GET /api/user/export", handle: forOperators((*Server).exportUser), doc: operation{
		id: "exportUser", summary: "Export all that is held for a user", description: "For operators. As turnfold user export.",
		params: []parameter{userParameter, {name: "values", description: "Whether the export holds real values.", schema: oneOf("redacted", "real")}},
		result: schemaOf[tree],
	}})
}

// operator makes operators' calls with the request's own token, which the answering instance verifies and logs.
func (s *Server) operator(r *request) rpc.Caller {
	return rpc.Caller{Conn: s.Console.Conn, Namespace: r.settings.Namespace, Token: func() string { return r.token }}
}

// answerCall sends a call's result. Its error is in words that are meant for an operator.
func (r *request) answerCall(result any, err error) error {
	switch {
	case r.ctx.Err() != nil:
		return r.ctx.Err()
	case err != nil:
		return unavailable(err.Error())
	}
	return r.writeJSON(http.StatusOK, result)
}

type activity struct {
	console.Chart
	Missing       []string `json:"missing" jsonschema:"The instances that did not answer, and are not counted."`
	WorkerPresent bool     `json:"workerPresent" jsonschema:"False only if it is sure that no worker runs."`
}

func (s *Server) getActivity(r *request) error {
	chosen, err := r.choice("minutes", "15", "5", "60")
	if err != nil {
		return err
	}
	minutes, _ := strconv.Atoi(chosen) // each choice is a number
	chart, missing, err := ops.Activity(r.ctx, s.operator(r), time.Duration(minutes)*time.Minute/console.Points)
	return r.answerCall(activity{chart, missing, s.WorkerPresent(r.ctx)}, err)
}

func (s *Server) getStatus(r *request) error {
	return r.answerCall(ops.GetStatus.Call(r.ctx, s.operator(r), ops.StatusRequest{}, nil))
}

func (s *Server) getFindings(r *request) error {
	findings, err := ops.Diagnose(r.ctx, s.operator(r))
	return r.answerCall(page[health.Finding]{Data: findings}, err)
}

// getSettings adds to the recorded settings, which hold no secret, so that a new setting stays out until it is named here.
func getSettings(_ *Server, r *request) error {
	all := r.settings
	shown, err := settings.ParseRecorded(all.Recorded())
	if err != nil {
		return err
	}
	shown.Namespace, shown.Limits, shown.Processor, shown.API = all.Namespace, all.Limits, all.Processor, all.API
	shown.Embedding = settings.Embedding{Provider: all.Embedding.Provider, Model: all.Embedding.Model, TimeoutSeconds: all.Embedding.TimeoutSeconds}
	for _, m := range all.Models {
		shown.Models = append(shown.Models, settings.Model{
			Name: m.Name, API: m.API, Model: m.Model, Concurrency: m.Concurrency, TimeoutSeconds: m.TimeoutSeconds, Fallback: m.Fallback,
		})
	}
	return r.writeJSON(http.StatusOK, shown)
}

func (s *Server) exportUser(r *request) error {
	user, err := r.user()
	if err != nil {
		return err
	}
	values, err := r.choice("values", "redacted", "real")
	if err != nil {
		return err
	}
	body := &download{r: r}
	_, err = ops.Export(r.ctx, s.operator(r), ops.ExportRequest{User: user, Redacted: values != "real"}, body)
	switch {
	case err == nil:
		return nil
	case body.begun:
		panic(http.ErrAbortHandler) // only a broken connection tells the client that its file is not whole
	}
	return r.answerCall(nil, err)
}

// download is a JSON answer that is written as it comes.
type download struct {
	r     *request
	begun bool
}

func (d *download) Write(part []byte) (int, error) {
	if !d.begun {
		d.begun = true
		d.r.w.Header().Set("Content-Type", "application/json")
	}
	_ = http.NewResponseController(d.r.w).SetWriteDeadline(time.Now().Add(writeTimeout))
	return d.r.w.Write(part)
}
