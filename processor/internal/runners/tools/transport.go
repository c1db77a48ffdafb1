package tools

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

// inherited are the only variables that a child process gets unasked: what programs need to start.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TZ", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERPROFILE", "APPDATA", "LOCALAPPDATA",
}

func newTransport(config settings.MCPServer, output *startupOutput) mcp.Transport {
	if config.URL != "" {
		key, _ := variable(config.APIKeyEnv) // Configure has checked it
		// The library follows a redirect only within the origin, so the key stays there.
		return &mcp.StreamableClientTransport{Endpoint: config.URL, HTTPClient: &http.Client{Transport: roundTripper{key}}, MaxRetries: 1}
	}
	command := exec.Command(config.Command[0], config.Command[1:]...)
	command.Env = []string{} // nil would pass on everything
	for _, name := range slices.Concat(inherited, config.PassEnv) {
		if value, set := os.LookupEnv(name); set {
			command.Env = append(command.Env, name+"="+value)
		}
	}
	for name, value := range config.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	command.Stderr, command.WaitDelay = output, time.Second
	return &mcp.CommandTransport{Command: command, TerminateDuration: 2 * time.Second}
}

// postKey is the context key of a call's *postOutcome.
type postKey struct{}

// postOutcome is what HTTP shows of a call, and the MCP library's errors do not.
type postOutcome struct {
	// reached says that the call may have got as far as the tool.
	reached atomic.Bool
	// sessionLost says that the server refused the session's id, as it does after a restart.
	sessionLost atomic.Bool
}

type roundTripper struct{ key string }

func (t roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.key != "" {
		request = request.Clone(request.Context())
		request.Header.Set(events.AuthorizationHeader, events.BearerPrefix+t.key)
	}
	outcome, isCall := request.Context().Value(postKey{}).(*postOutcome)
	if !isCall || request.Method != http.MethodPost {
		return transport.RoundTrip(request)
	}
	before := outcome.reached.Swap(true)
	response, err := transport.RoundTrip(request)
	switch {
	case err != nil:
		outcome.reached.Store(before || !isDialError(err))
	case refusesBeforeRunning(response.StatusCode), response.StatusCode/100 == 3:
		outcome.reached.Store(before)
	case request.Header.Get("Mcp-Session-Id") != "" && (response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusBadRequest):
		outcome.reached.Store(before)
		outcome.sessionLost.Store(true)
	}
	return response, err
}

// startupOutput keeps the end of a child's standard error until the child has started.
// What it writes later may hold users' text, which no log may.
type startupOutput struct {
	mu        sync.Mutex
	tail      []byte
	discarded bool
}

func (o *startupOutput) Write(text []byte) (int, error) {
	const keep = 2 << 10
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.discarded {
		o.tail = append(o.tail, text...)
		o.tail = o.tail[max(len(o.tail)-keep, 0):]
	}
	return len(text), nil
}

func (o *startupOutput) discard() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tail, o.discarded = nil, true
}

func (o *startupOutput) explain(err error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if tail := bytes.TrimSpace(o.tail); len(tail) > 0 {
		return fmt.Errorf("%w; its standard error ends with %q", err, tail)
	}
	return err
}
