package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/events/client"
	"github.com/turnfold/turnfold/policies/identity"
)

var (
	commandName = regexp.MustCompile(`turnfold (\S+)`)
	webAddress  = regexp.MustCompile(`https?://[^/ ]+`)
	fileName    = regexp.MustCompile(`[\w-]+\.(?:yaml|jsonl)`)
	jsonBlock   = regexp.MustCompile("(?s)```json\n(.*?)```")
	readyLine   = regexp.MustCompile(`"nats":"([^"]+)".*"ready"|waiting for windows`)
)

// reader follows one page of the manual. The only things changed for it are
// addresses: servers take free ports, and the model is a stand-in.
type reader struct {
	t         *testing.T
	ctx       context.Context
	page, dir string
	env       []string
	modelURL  string
	// natsURL is empty until a server runs.
	natsURL    string
	stopServer func()
}

func newReader(t *testing.T, page string) *reader {
	if runtime.GOOS == "windows" {
		t.Skip("the manual's commands are for a POSIX shell")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"choices":[{"message":{"content":"It ships today."}}]}`)
	}))
	t.Cleanup(model.Close)
	bin := t.TempDir()
	check(os.Symlink(must(os.Executable()), filepath.Join(bin, "turnfold")))
	return &reader{t: t, ctx: ctx, page: page, dir: t.TempDir(), modelURL: model.URL, stopServer: func() {}, env: []string{
		"PATH=" + bin + ":" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir(),
		"OPENAI_BASE_URL=" + model.URL, "ANTHROPIC_BASE_URL=" + model.URL,
		"TURNFOLD_LISTEN=127.0.0.1:0", "TURNFOLD_HTTP=127.0.0.1:0", "TURNFOLD_API=127.0.0.1:0",
	}}
}

// enter runs a command, which must succeed. A server or a worker stays running.
func (r *reader) enter(line string) {
	name := commandName.FindStringSubmatch(line)[1]
	r.provideFiles(line)
	line = webAddress.ReplaceAllString(line, r.modelURL)
	if r.natsURL == "" && !slices.Contains([]string{"serve", "demo", "run", "token", "config", "eval", "bench"}, name) {
		r.serve("turnfold serve")
	}
	switch name {
	case "bench": // takes minutes, and has tests of its own
	case "serve":
		r.serve(line)
	case "worker":
		r.start(line)
	default:
		command := r.shell(line)
		command.Stdin = strings.NewReader("Where is my order?\n")
		printed, err := command.CombinedOutput()
		if err != nil || len(printed) == 0 || name == "chat" && !strings.Contains(string(printed), "It ships today.") {
			r.t.Fatalf("%s: %v\n%s", line, err, printed)
		}
	}
}

// provideFiles makes the files that a command names: a sample configuration, or the page's next JSON example.
func (r *reader) provideFiles(line string) {
	for _, name := range fileName.FindAllString(line, -1) {
		content := must(os.ReadFile(root + "/deploy/configs/support.yaml"))
		if filepath.Ext(name) == ".jsonl" {
			_, rest, _ := strings.Cut(r.page, line)
			example := jsonBlock.FindStringSubmatch(rest)
			if example == nil {
				r.t.Fatalf("no JSON example follows: %s", line)
			}
			content = []byte(strings.ReplaceAll(example[1], "\n", ""))
		}
		check(os.WriteFile(filepath.Join(r.dir, name), content, 0o600))
	}
}

func (r *reader) shell(line string) *exec.Cmd {
	command := exec.CommandContext(r.ctx, "sh", "-c", "exec env "+line)
	command.Dir, command.Env = r.dir, r.env
	if r.natsURL != "" {
		command.Env = append(slices.Clip(r.env), "TURNFOLD_NATS="+r.natsURL)
	}
	return command
}

// start returns once the command has logged that it is ready.
func (r *reader) start(line string) (natsURL string, stop func()) {
	command := r.shell(line)
	log := bufio.NewScanner(must(command.StderrPipe()))
	check(command.Start())
	var logged strings.Builder
	stop = sync.OnceFunc(func() {
		_ = command.Process.Signal(os.Interrupt) // Wait reports one that has already ended
		for log.Scan() {
			logged.WriteString(log.Text() + "\n")
		}
		if err := command.Wait(); err != nil {
			r.t.Errorf("%s: %v\n%s", line, err, &logged)
		}
	})
	r.t.Cleanup(stop)
	for log.Scan() {
		if ready := readyLine.FindStringSubmatch(log.Text()); ready != nil {
			return ready[1], stop
		}
		logged.WriteString(log.Text() + "\n")
	}
	r.t.Fatalf("%s was never ready", line)
	return "", nil
}

// serve replaces the running server, and opens the sessions that the manual's examples name.
func (r *reader) serve(line string) {
	r.stopServer()
	r.natsURL = ""
	r.natsURL, r.stopServer = r.start(line)
	target := connectFlags{NATS: r.natsURL, Dir: filepath.Join(r.dir, ".turnfold")}
	channel := must(target.connect(identity.Channel, zerolog.Nop()))
	defer channel.Close()
	for _, session := range []string{"default", "orders", "ticket-4711"} {
		check(channel.Send(r.ctx, "ayu", client.UserTurn(session, "Hello")))
	}
	awaitFolded(r.ctx, r.t, channel, "ayu")
}

// awaitFolded returns once a user's earlier commands have taken effect, since a rejection follows them.
func awaitFolded(ctx context.Context, t *testing.T, channel *client.Client, user string) {
	if _, err := channel.Ask(ctx, user, events.Command{Type: events.CommandErase}); !errors.Is(err, events.CodeForbidden) {
		t.Fatal(err)
	}
}
