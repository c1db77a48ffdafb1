package settings

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
)

// Aliases let a small file stand for an endless one, so both are counted after expansion.
const (
	maxDepth         = 100
	maxExpandedBytes = 4 * maxFileBytes
)

// decoder copies YAML nodes into Settings, and remembers where each key stood.
type decoder struct {
	file     string
	lines    map[string]int
	problems []*Problem
	depth    int
	expanded int
}

type pair struct{ key, value *yaml.Node }

func (d *decoder) failAt(line int, key, format string, args ...any) {
	d.problems = append(d.problems, &Problem{File: d.file, Line: line, Key: key, Cause: fmt.Sprintf(format, args...)})
}

// enter resolves an alias. Unless it returns nil, the caller must leave.
func (d *decoder) enter(n *yaml.Node, path string) *yaml.Node {
	if d.expanded > maxExpandedBytes || len(d.problems) > maxProblems {
		return nil
	}
	line := n.Line
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	d.expanded += 8*len(n.Content) + len(n.Value)
	if d.depth >= maxDepth || d.expanded > maxExpandedBytes {
		d.failAt(line, path, "nests deeper than %d levels or expands past %d MB; look for an alias that repeats itself", maxDepth, maxExpandedBytes>>20)
		d.expanded = maxExpandedBytes + 1
		return nil
	}
	d.depth++
	return n
}

func (d *decoder) leave() { d.depth-- }

func (d *decoder) value(n *yaml.Node, v reflect.Value, path string, rules reflect.StructTag) {
	n = d.enter(n, path)
	if n == nil {
		return
	}
	defer d.leave()
	if isNull(n) {
		return
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch target := v.Addr().Interface().(type) {
	case *jsontext.Value:
		*target = d.appendJSON(nil, n, path)
		return
	case *Channels:
		if n.Kind != yaml.MappingNode {
			var names []string
			d.list(n, reflect.ValueOf(&names).Elem(), path, rules)
			*target = make(Channels, len(names))
			for i, name := range names {
				(*target)[i].Name = name
			}
			return
		}
	case *Scopes:
		if all, ok := parseBool(n.Value); ok {
			if all {
				*target = strings.Fields(rules.Get("oneof"))
			}
			return
		}
	}
	switch v.Kind() {
	case reflect.Struct:
		d.fields(n, v, path)
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for _, p := range d.pairs(n, path) {
			item := reflect.New(v.Type().Elem()).Elem()
			d.value(p.value, item, d.mark(path, p.key), "")
			v.SetMapIndex(reflect.ValueOf(p.key.Value), item)
		}
	case reflect.Slice:
		if isNamedList(v.Type()) {
			d.namedList(n, v, path)
		} else {
			d.list(n, v, path, rules)
		}
	default:
		d.scalar(n, v, path, rules)
	}
}

func (d *decoder) namedList(n *yaml.Node, v reflect.Value, path string) {
	v.SetZero()
	for i, p := range d.pairs(n, path) {
		item := reflect.New(v.Type().Elem()).Elem()
		item.Field(0).SetString(p.key.Value)
		d.lines[indexed(path, i)] = p.key.Line
		d.value(p.value, item, d.mark(path, p.key), "")
		v.Set(reflect.Append(v, item))
	}
}

// mark notes the line of a key and returns its path.
func (d *decoder) mark(parent string, key *yaml.Node) string {
	path := strings.TrimPrefix(parent+"."+key.Value, ".")
	d.lines[path] = key.Line
	return path
}

// pairs lists a mapping's entries, with those that << merges in.
func (d *decoder) pairs(n *yaml.Node, path string) []pair {
	if n.Kind != yaml.MappingNode {
		d.failAt(n.Line, path, "expected keys with values (key: value), found %s", describe(n))
		return nil
	}
	var own, merged []pair
	seen := map[string]int{}
	for entry := range slices.Chunk(n.Content, 2) {
		key, value := entry[0], entry[1]
		first, repeated := seen[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode:
			d.failAt(key.Line, path, "a key must be plain text, found %s", describe(key))
		case key.Tag == "!!merge":
			merged = append(merged, d.merge(value, path)...)
		case repeated:
			d.failAt(key.Line, path, "the key %.80q is already set on line %d", key.Value, first)
		default:
			seen[key.Value] = key.Line
			own = append(own, pair{key, value})
		}
	}
	for _, p := range merged {
		if _, overridden := seen[p.key.Value]; !overridden {
			seen[p.key.Value] = p.key.Line
			own = append(own, p)
		}
	}
	return own
}

func (d *decoder) merge(n *yaml.Node, path string) (merged []pair) {
	n = d.enter(n, path)
	if n == nil {
		return nil
	}
	defer d.leave()
	if n.Kind != yaml.SequenceNode {
		return d.pairs(n, path)
	}
	for _, source := range n.Content {
		merged = append(merged, d.merge(source, path)...)
	}
	return merged
}

func (d *decoder) fields(n *yaml.Node, v reflect.Value, path string) {
	keys := keysOf(v.Type())
	for _, p := range d.pairs(n, path) {
		if i := slices.Index(keys, p.key.Value); i >= 0 && keys[i] != "-" {
			d.value(p.value, v.Field(i), d.mark(path, p.key), v.Type().Field(i).Tag)
			continue
		}
		hint := ""
		if home := homeOf(p.key.Value, reflect.TypeFor[Settings]()); home != "" {
			hint = ", or did you mean " + home + "?"
		}
		d.failAt(p.key.Line, path, "unknown key %.80q; the nearest valid key is %q%s", p.key.Value, nearest(p.key.Value, keys), hint)
	}
}

func keysOf(t reflect.Type) []string {
	keys := make([]string, t.NumField())
	for i := range keys {
		keys[i], _, _ = strings.Cut(t.Field(i).Tag.Get("json"), ",")
	}
	return keys
}

// homeOf finds the section in which a wrongly indented key is valid.
func homeOf(key string, t reflect.Type) string {
	keys := keysOf(t)
	if slices.Contains(keys, key) {
		return key
	}
	for i, section := range keys {
		if inner := t.Field(i).Type; inner.Kind() == reflect.Struct {
			if home := homeOf(key, inner); home != "" {
				return section + "." + home
			}
		}
	}
	return ""
}

// nearest prefers a choice that the word is a part of, as idleTimeout is of idleTimeoutMinutes.
func nearest(word string, choices []string) string {
	word = strings.ToLower(word[:min(len(word), 80)])
	best, least := "", math.MaxInt
	for _, choice := range choices {
		lower := strings.ToLower(choice)
		distance := 4 * levenshtein.ComputeDistance(word, lower)
		if len(word) > 3 && strings.Contains(lower, word) {
			distance /= 4
		}
		if distance < least && choice != "-" {
			best, least = choice, distance
		}
	}
	return best
}

// list also takes a lone word as a list of one.
func (d *decoder) list(n *yaml.Node, v reflect.Value, path string, rules reflect.StructTag) {
	items := n.Content
	if n.Kind == yaml.ScalarNode && v.Type().Elem().Kind() == reflect.String {
		items = []*yaml.Node{n}
	} else if n.Kind != yaml.SequenceNode {
		d.failAt(n.Line, path, "expected a list (each item after a dash), found %s", describe(n))
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		itemPath := indexed(path, i)
		d.lines[itemPath] = item.Line
		if isNull(item) {
			d.failAt(item.Line, itemPath, "the item is empty; fill it in or remove it")
		}
		d.value(item, v.Index(i), itemPath, rules)
	}
}

func indexed(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "keys with values"
	case yaml.SequenceNode:
		return "a list"
	}
	return fmt.Sprintf("%.60q", n.Value)
}
