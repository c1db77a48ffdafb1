package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
)

const (
	maxFileBytes = 4 << 20
	maxProblems  = 20
)

// Problem is one mistake in a file. Parse joins all that it finds into its error.
type Problem struct {
	File  string
	Line  int
	Key   string // such as conversation.window.maxTokens; empty for the file as a whole
	Cause string
}

func (p *Problem) Error() string {
	if p.Key == "" {
		return fmt.Sprintf("%s:%d: %s", p.File, p.Line, p.Cause)
	}
	return fmt.Sprintf("%s:%d: %s: %s", p.File, p.Line, p.Key, p.Cause)
}

// Load reads a file. An empty path gives the defaults.
func Load(path string) (*Settings, error) {
	if path == "" {
		return Default(), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	s, err := Parse(path, data)
	if err != nil {
		return nil, err
	}
	if model := s.Embedding.Path; model != "" && !filepath.IsAbs(model) {
		s.Embedding.Path = filepath.Join(filepath.Dir(path), model)
	}
	return s, nil
}

// Parse reads YAML or JSON over the defaults. The filename is used only in errors.
func Parse(filename string, data []byte) (*Settings, error) {
	d := &decoder{file: filename, lines: map[string]int{}}
	s := Default()
	s.Conversation.History.Step = 0 // unless given, it follows maxTurns
	if root := d.document(data); root != nil {
		d.value(root, reflect.ValueOf(s).Elem(), "", "")
	}
	if len(d.problems) == 0 {
		d.complete(s)
	}
	if len(d.problems) == 0 {
		return s, nil
	}
	slices.SortStableFunc(d.problems, func(a, b *Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Key, b.Key))
	})
	var all []error
	for _, p := range d.problems[:min(len(d.problems), maxProblems)] {
		all = append(all, p)
	}
	return nil, errors.Join(all...)
}

// document returns the top node, or nil if the file is empty or unreadable.
func (d *decoder) document(data []byte) *yaml.Node {
	if len(data) > maxFileBytes {
		d.failAt(1, "", "the file is larger than %d MB; is it the right one?", maxFileBytes>>20)
		return nil
	}
	if text := bytes.TrimPrefix(data, []byte("\uFEFF")); jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
		return nodeFromJSON(text)
	}
	var root *yaml.Node
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		err := documents.Decode(&document)
		var syntax *yaml.LoadError
		switch {
		case errors.Is(err, io.EOF):
			return root
		case errors.As(err, &syntax):
			d.failAt(max(syntax.Mark.Line, 1), "", "not valid YAML: %s%s", syntax.Message, syntaxHint(data, syntax))
			return nil
		case err != nil:
			d.failAt(1, "", "not valid YAML: %v", err)
			return nil
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			d.failAt(document.Line, "", "a second YAML document starts here; remove the --- line")
			return nil
		default:
			root = document.Content[0]
		}
	}
}

// syntaxSlips are the usual causes behind the parser's terse messages.
var syntaxSlips = []struct{ sign, advice string }{
	{"\n```", "remove the Markdown fence (```)"},
	{"\u00A0", "replace the non-breaking spaces with plain ones"},
	{"\n\t", "indent with spaces, not tabs"},
	{"  //", "a comment starts with #, not //"},
	{"\n//", "a comment starts with #, not //"},
}

func syntaxHint(data []byte, err *yaml.LoadError) string {
	if err.Stage == yaml.ReaderStage {
		return "; save the file as UTF-8 text"
	}
	// The parser may notice a slip a few lines late.
	const reach = 5
	lines := bytes.Split(data, []byte("\n"))
	end := min(max(err.Mark.Line, 1), len(lines))
	near := "\n" + string(bytes.Join(lines[max(end-reach, 0):end], []byte("\n")))
	for _, slip := range syntaxSlips {
		if strings.Contains(near, slip.sign) {
			return "; " + slip.advice
		}
	}
	if err.ContextMsg != "" && err.ContextMark.Line != err.Mark.Line {
		return fmt.Sprintf(" (%s that starts on line %d)", err.ContextMsg, err.ContextMark.Line)
	}
	return ""
}
