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

// measureCommands times the command line on the generated conversations.
func (b *run) measureCommands(ctx context.Context) error {
	return b.withChild(ctx, neverIdle, func(c *child) error {
		served, err := c.rate(ctx, b.chats().turns)
		if err != nil {
			return err
		}
		b.figure("serve, published live", systemTurnfold, served, turnsPerSecond)
		file, err := os.Create(filepath.Join(c.dir, "turns.jsonl"))
		if err != nil {
			return err
		}
		if err := errors.Join(Export(file, b.Options), file.Close()); err != nil {
			return err
		}
		connection := []string{"--dir", c.dir, "--nats", c.url}
		for _, whole := range [][]string{{"run", file.Name()}, slices.Concat([]string{"replay", "--verify"}, connection)} {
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
