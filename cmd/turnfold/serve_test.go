package main

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestAHangupReloadsAndDoesNotEndServe(t *testing.T) {
	t.Parallel()
	r := newReader(t, "")
	write := func(config string) { check(os.WriteFile(filepath.Join(r.dir, "c.yaml"), []byte(config), 0o600)) }
	write("processor: {partitions: 1}")
	serve := r.shell("turnfold serve --config c.yaml")
	log := bufio.NewScanner(must(serve.StderrPipe()))
	check(serve.Start())
	await := func(text string) {
		t.Helper()
		for log.Scan() {
			if strings.Contains(log.Text(), text) {
				return
			}
		}
		t.Fatalf("serve ended without logging %q: %v", text, serve.Wait())
	}
	await(`"ready"`)
	for _, step := range [][2]string{
		{"processor: {partitions: 1}\nchannels: web: 1", "c.yaml:2: not valid YAML"},
		{"processor: {partitions: 2}\r\nchannels: [web]\r\n", `["processor.partitions"]`},
	} {
		write(step[0])
		check(serve.Process.Signal(syscall.SIGHUP))
		await(step[1])
	}
	await("configuration reloaded")
	check(serve.Process.Signal(os.Interrupt))
	await("finishing")
	check(serve.Wait())
}
