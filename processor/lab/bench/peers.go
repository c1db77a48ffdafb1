package bench

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
)

const systemPeerServer = "LangGraph.js server, postgres"

// peer prepares one of the scripts in the folder of the LangGraph peer.
func (b *run) peer(ctx context.Context, script string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "node", append([]string{filepath.Join(b.Peer, "dist", script)}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "POSTGRES_URL="+b.Postgres), os.Stderr
	return cmd
}

func (b *run) comparePeers(ctx context.Context) error {
	if b.Peer == "" {
		return errors.New("give --peer the folder in which the LangGraph peer was built")
	}
	if err := b.compareDrain(ctx); err != nil {
		return err
	}
	return b.inFolder(func(dir string) error {
		file, err := b.exportTo(dir)
		if err != nil {
			return err
		}
		printed, err := b.peer(ctx, "main.js", file).Output()
		for line := range bytes.Lines(printed) {
			var result struct {
				Checkpointer string  `json:"checkpointer"`
				Rate         float64 `json:"turnsPerSecond"`
			}
			if err := json.Unmarshal(line, &result); err != nil {
				return err
			}
			name := "LangGraph.js, " + result.Checkpointer
			b.figure("backlog", name, result.Rate, turnsPerSecond)
			b.compared("backlog", systemTurnfold, b.turnfold.perSecond, turnsPerSecond, name, result.Rate)
		}
		return err
	})
}

func (b *run) withPeerServer(ctx context.Context, modelURL string, use func(endpoint) error) error {
	server := b.peer(ctx, "server.js", modelURL)
	printed, err := server.StdoutPipe()
	if err != nil {
		return err
	}
	if err := server.Start(); err != nil {
		return err
	}
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	url, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		return fmt.Errorf("the peer's server did not start: %w", err)
	}
	return use(endpoint{url: strings.TrimSpace(url)})
}
