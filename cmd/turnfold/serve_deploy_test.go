package main

import (
	"net"
	"os"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/turnfold/turnfold/policies/settings"
)

func TestAContainersServeCanBeReachedFromOutsideIt(t *testing.T) {
	dockerfile := string(must(os.ReadFile(root + "/deploy/Dockerfile")))
	var image []string
	check(yaml.Unmarshal([]byte(regexp.MustCompile(`(?m)^CMD (.*)`).FindStringSubmatch(dockerfile)[1]), &image))
	var compose struct {
		Services map[string]struct{ Command []string }
	}
	check(yaml.Unmarshal(must(os.ReadFile(root+"/deploy/compose.yaml")), &compose))

	exposed := regexp.MustCompile(`(?m)^EXPOSE .*`).FindString(dockerfile)
	for name, args := range map[string][]string{"image": image, "compose": compose.Services["turnfold"].Command} {
		var flags cli
		must(must(newParser(&flags)).Parse(args))
		addresses := []string{flags.Serve.API}
		if name == "image" {
			addresses = append(addresses, flags.Serve.Listen)
		}
		for _, address := range addresses {
			host, port, err := net.SplitHostPort(address)
			if err != nil || settings.IsLoopback(host) || !flags.Serve.Insecure || !strings.Contains(exposed, port) {
				t.Errorf("%s: %v cannot serve on %q", name, args, address)
			}
		}
	}
}
