package settings

import (
	"bytes"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"

	"github.com/turnfold/turnfold/events"
)

var scalarTags = map[jsontext.Kind]string{'"': "!!str", '0': "!!float", 't': "!!bool", 'f': "!!bool", 'n': "!!null"}

// nodeFromJSON turns valid JSON into YAML nodes. The YAML parser refuses some
// JSON, such as the surrogate pairs that Python writes for emoji.
func nodeFromJSON(data []byte) *yaml.Node {
	tokens := jsontext.NewDecoder(bytes.NewReader(data), jsontext.AllowDuplicateNames(true))
	open := []*yaml.Node{{}}
	line, counted := 1, int64(0)
	for {
		token, err := tokens.ReadToken()
		if err != nil {
			return open[0].Content[0]
		}
		line += bytes.Count(data[counted:tokens.InputOffset()], []byte("\n"))
		counted = tokens.InputOffset()
		node := &yaml.Node{Kind: yaml.ScalarNode, Line: line}
		switch token.Kind() {
		case '}', ']':
			open = open[:len(open)-1]
			continue
		case '{':
			node.Kind = yaml.MappingNode
		case '[':
			node.Kind = yaml.SequenceNode
		default:
			node.Tag, node.Value = scalarTags[token.Kind()], token.String()
		}
		parent := open[len(open)-1]
		parent.Content = append(parent.Content, node)
		if node.Kind != yaml.ScalarNode {
			open = append(open, node)
		}
	}
}

// appendJSON appends a node as JSON, keeping the order of its keys.
func (d *decoder) appendJSON(dst []byte, n *yaml.Node, path string) []byte {
	n = d.enter(n, path)
	if n == nil {
		return dst
	}
	defer d.leave()
	switch n.Kind {
	case yaml.MappingNode:
		dst = append(dst, '{')
		for i, p := range d.pairs(n, path) {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = d.appendJSON(append(events.AppendString(dst, p.key.Value), ':'), p.value, path)
		}
		return append(dst, '}')
	case yaml.SequenceNode:
		dst = append(dst, '[')
		for i, item := range n.Content {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = d.appendJSON(dst, item, path)
		}
		return append(dst, ']')
	}
	switch n.ShortTag() {
	case "!!null":
		return append(dst, "null"...)
	case "!!bool":
		truth, _ := parseBool(n.Value)
		return strconv.AppendBool(dst, truth)
	case "!!int", "!!float":
		if jsontext.Value(n.Value).IsValid() {
			return append(dst, n.Value...)
		}
		if number, ok := parseNumber(n.Value); ok {
			return strconv.AppendFloat(dst, number, 'g', -1, 64)
		}
	}
	return events.AppendString(dst, n.Value)
}

func parseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}
