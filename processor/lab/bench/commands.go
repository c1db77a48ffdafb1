package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// timed runs the binary, discarding what it prints, and returns the seconds taken.
func (b *run) timed(ctx context.Context, args ...string) (float64, error) {
	var complaints strings.Builder
	cmd := exec.CommandContext(ctx, b.Executable, args...)
	cmd.Stderr = &complaints
	begun := time.Now()
	if err := cmd.Run(); err != nil {
		return 0, fmt.Errorf("turnfold %s: %w: %s", args[0], err, &complaints)
	}
	return time.Since(begun).Seconds(), nil
}

func (b *run) exportTo(dir string) (path string, err error) {
	file, err := os.Create(filepath.Join(dir, "turns.jsonl"))
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(Export(file, b.Options), file.Close())
}

// exportPast writes as many messages as the generated conversations have, as OpenAI transcripts of other users.
func (b *run) exportPast(dir string) (path string, err error) {
	var lines []byte
	for user := b.Users; user < 2*b.Users; user++ {
		lines = fmt.Appendf(lines, `{"userId":%q,"messages":[`, userID(user))
		for n := range 2 * b.exchanges() {
			c := message(user, n, userWords).command
			lines = fmt.Appendf(lines, `{"role":%q,"content":%s},`, c.Role, c.Content.AppendJSON(nil))
		}
		lines = append(lines[:len(lines)-1], "]}\n"...)
	}
	path = filepath.Join(dir, "past.jsonl")
	return path, os.WriteFile(path, lines, 0o600)
}

// measureCommands times the command line on the generated conversations.
func (b *run) measureCommands(ctx context.Context) error {
	return b.withChild(ctx, neverIdle, func(c *child) error {
		served, err := c.rate(ctx, b.chats().turns)
		if err != nil {
			return err
		}
		b.figure("serve, published live", systemTurnfold, served, turnsPerSecond)
		file, err := b.exportTo(c.dir)
		if err != nil {
			return err
		}
		past, err := b.exportPast(c.dir)
		if err != nil {
			return err
		}
		connection := []string{"--dir", c.dir, "--nats", c.url}
		for _, whole := range [][]string{
			{"run", file}, slices.Concat([]string{"replay", "--verify"}, connection), slices.Concat([]string{"import", past}, connection),
		} {
			seconds, err := b.timed(ctx, whole...)
			if err != nil {
				return err
			}
			b.compared(whole[0]+", all turns", systemTurnfold, float64(2*b.Users*b.exchanges())/seconds, turnsPerSecond, "serve", served)
		}
		for _, command := range []string{
			"status", "session list", "session show --user u0", "session reset --user u0", "replay --user u0",
			"user export u0", "user erase u0", "keys rotate",
		} {
			seconds, err := b.timed(ctx, append(strings.Fields(command), connection...)...)
			if err != nil {
				return err
			}
			b.figure(command, systemTurnfold, seconds, "s")
		}
		return nil
	})
}
