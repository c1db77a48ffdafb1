//go:build unix

package faults

import (
	"bytes"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// serverConfigEnv makes the test binary act as a NATS server.
const serverConfigEnv = "FAULTS_NATS_CONFIG"

// patience is generous because other packages' tests share the machine.
const patience = 2 * time.Minute

var unfenced = flag.Bool("unfenced", false, "build the binary without its fences, to see the tests fail")

var buildDir string

func TestMain(m *testing.M) {
	if config := os.Getenv(serverConfigEnv); config != "" {
		s := must(server.NewServer(must(server.ProcessConfigFile(config))))
		s.ConfigureLogger()
		s.Start()
		s.WaitForShutdown()
		return
	}
	buildDir = must(os.MkdirTemp("", "turnfold-faults"))
	defer func() { _ = os.RemoveAll(buildDir) }()
	m.Run()
}

var binary = sync.OnceValue(func() string {
	path := filepath.Join(buildDir, "turnfold")
	args := []string{"build", "-o", path}
	if *unfenced {
		args = append(args, "-overlay", unfencedOverlay())
	}
	if out, err := exec.Command("go", append(args, "../../../cmd/turnfold")...).CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, out))
	}
	return path
})

// unfencedOverlay makes writes name their guard only where instances agree on a key.
func unfencedOverlay() string {
	source := must(filepath.Abs("../../internal/storage/store/write.go"))
	before, after, found := bytes.Cut(must(os.ReadFile(source)), []byte(`w.guard.Subject != ""`))
	if !found {
		panic("the guard's condition has moved")
	}
	patched := write(buildDir, "write.go", string(before)+`w.guard.Subject != "" && s.name == "KV_TURNFOLD_META"`+string(after))
	return write(buildDir, "overlay.json", fmt.Sprintf(`{"Replace":{%q:%q}}`, source, patched))
}

// process is a program that can be killed and started again.
type process struct {
	t    *testing.T
	name string
	args []string
	env  []string
	// health answers 200 while the program works.
	health string
	log    string
	cmd    *exec.Cmd
}

func launch(t *testing.T, p *process) *process {
	p.t, p.log = t, filepath.Join(t.TempDir(), p.name+".log")
	t.Cleanup(func() {
		p.stop(syscall.SIGKILL)
		if log := must(os.ReadFile(p.log)); t.Failed() {
			t.Logf("%s:\n%s", p.name, log[max(0, len(log)-4000):])
		}
	})
	p.start()
	return p
}

func (p *process) start() {
	log := must(os.OpenFile(p.log, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	defer func() { _ = log.Close() }()
	p.cmd = exec.Command(p.args[0], p.args[1:]...)
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(os.Environ(), p.env...), log, log
	if err := p.cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
}

func (p *process) signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

// stop signals the program and returns its exit code.
func (p *process) stop(s syscall.Signal) int {
	p.signal(s)
	_ = p.cmd.Wait()
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) awaitHealthy() {
	p.t.Helper()
	await(p.t, p.name+" is healthy", func() bool {
		response, err := (&http.Client{Timeout: time.Second}).Get(p.health)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
}

func serve(t *testing.T, name, dir, config string, args ...string) *process {
	address := freeAddress()
	return launch(t, &process{
		name: name, health: "http://" + address + "/readyz",
		args: append([]string{binary(), "serve", "--dir", dir, "--http", address, "--api", "127.0.0.1:0", "--config", config}, args...),
	})
}

func turnfold(t *testing.T, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(binary(), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("turnfold %v: %v\n%s%s", args, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	ticker := time.NewTicker(25 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(patience); !done(); <-ticker.C {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// nextPort is below the ephemeral range, so no connection takes a port while its program is down.
var nextPort = 20000 + os.Getpid()%100*100

func freeAddress() string {
	for {
		nextPort++
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", nextPort)); err == nil && listener.Close() == nil {
			return listener.Addr().String()
		}
	}
}

func write(dir, name, content string) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		panic(err)
	}
	return path
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
