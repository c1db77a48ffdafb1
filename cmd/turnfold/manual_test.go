package main

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

const root = "../.."

var (
	shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```")
	// shellCommand matches a line that starts the program, with its here-document if it has one.
	shellCommand = regexp.MustCompile(`(?m)^((?:\w+=\S+ )*(?:go run \./cmd/)?turnfold (?:.*<<'END'\n(?s:.*?)\nEND$|.*))`)
	// mention matches a command in a block, in a sentence or in a help text.
	mention  = regexp.MustCompile("(?m)(?:^ *|[`\"/]|\\| |=\\S+ )turnfold ([a-z-][^`\n|]*)")
	flagName = regexp.MustCompile(`(?:^|[ \[(])--(?:no-)?([a-z][a-z-]*)`)
)

// manual returns the text of each page by its name.
func manual() map[string]string {
	pages := map[string]string{}
	for _, path := range append(must(filepath.Glob(root+"/docs/*.md")), root+"/README.md") {
		pages[filepath.Base(path)] = strings.ReplaceAll(string(must(os.ReadFile(path))), "\r\n", "\n")
	}
	return pages
}

// TestTheManualsCommandsRun types each page's commands into a shell, in order and in a folder of their own.
func TestTheManualsCommandsRun(t *testing.T) {
	t.Parallel()
	pages := manual()
	delete(pages, "performance.md") // its commands take minutes
	for name, page := range pages {
		var lines []string
		for _, block := range shellBlock.FindAllStringSubmatch(page, -1) {
			for _, command := range shellCommand.FindAllStringSubmatch(block[1], -1) {
				lines = append(lines, strings.Replace(command[1], "go run ./cmd/", "", 1))
			}
		}
		if len(lines) == 0 {
			if name == "README.md" || name == "cli.md" {
				t.Errorf("found no commands in %s", name)
			}
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reader := newReader(t, page)
			for _, line := range lines {
				reader.enter(line)
			}
		})
	}
}

// TestTheManualNamesOnlyRealFlags covers what is not run: sentences, comments, tables and the help's examples.
func TestTheManualNamesOnlyRealFlags(t *testing.T) {
	app, texts := must(newParser(&cli{})).Model.Node, manual()
	pages := strings.Join(slices.Collect(maps.Values(texts)), "\n")
	for _, command := range app.Leaves(false) {
		texts["the help of "+command.Path()] = command.Detail
		if name := strings.Fields(command.Path())[0]; !strings.Contains(pages, "\n### "+name) {
			t.Errorf("no page has a section for %s", name)
		}
	}
	for name, text := range texts {
		for _, found := range mention.FindAllStringSubmatch(text, -1) {
			command := commandOf(app, found[1])
			if command == app && !strings.HasPrefix(found[1], "--") && !strings.HasPrefix(found[1], "help") {
				t.Errorf("%s: no such command: turnfold %s", name, found[1])
			}
			line, _, _ := strings.Cut(found[1], `"`)
			for _, flag := range flagName.FindAllStringSubmatch(line, -1) {
				if !takesFlag(command, flag[1]) {
					t.Errorf("%s: %s has no flag --%s", name, command.FullPath(), flag[1])
				}
			}
		}
	}
}

func commandOf(node *kong.Node, line string) *kong.Node {
	for word := range strings.FieldsSeq(strings.ReplaceAll(line, `"`, " ")) {
		i := slices.IndexFunc(node.Children, func(child *kong.Node) bool { return child.Name == word })
		if i < 0 {
			break
		}
		node = node.Children[i]
	}
	return node
}

func takesFlag(command *kong.Node, name string) bool {
	return slices.ContainsFunc(slices.Concat(command.AllFlags(false)...), func(flag *kong.Flag) bool {
		return flag.Name == name || slices.Contains(flag.Aliases, name)
	})
}
