//go:build unix

package faults

import (
	"syscall"
	"testing"
	"time"
)

func TestEmbeddedServeSurvivesKillsUnderLoad(t *testing.T) {
	dir, address := t.TempDir(), freeAddress()
	instance := serve(t, "serve", dir, write(dir, "turnfold.yaml", settings), "--listen", address)
	instance.awaitHealthy()
	load := startLoad(t, "nats://"+address, dir, 5*time.Millisecond)
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL} {
		load.awaitProgress()
		if code := instance.stop(signal); signal == syscall.SIGTERM && code != 0 {
			t.Fatalf("exit code %d after SIGTERM", code)
		}
		instance.start()
	}
	load.awaitProgress()
	load.finish()
	turnfold(t, "replay", "--verify", "--dir", dir, "--nats", "nats://"+address)
}
