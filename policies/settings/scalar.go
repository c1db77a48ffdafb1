package settings

import (
	"math"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"
)

func (d *decoder) scalar(n *yaml.Node, v reflect.Value, path string, rules reflect.StructTag) {
	switch {
	case n.Kind != yaml.ScalarNode:
		d.failAt(n.Line, path, "expected a single value, found %s; put text that holds a colon or brackets in quotes", describe(n))
	case v.Kind() == reflect.Bool:
		truth, ok := parseBool(n.Value)
		if !ok {
			d.failAt(n.Line, path, "expected true or false, found %s", describe(n))
		}
		v.SetBool(truth)
	case v.Kind() != reflect.String:
		d.number(n, v, path, rules)
	case rules.Get("oneof") != "":
		d.choice(n, v, path, strings.Fields(rules.Get("oneof")))
	default:
		v.SetString(n.Value)
	}
}

func (d *decoder) choice(n *yaml.Node, v reflect.Value, path string, choices []string) {
	word := strings.TrimPrefix(n.Value, ScopePrefix)
	if word == "false" { // what tools that follow YAML 1.1 make of off
		word = Off
	}
	for _, choice := range choices {
		if strings.EqualFold(word, choice) {
			v.SetString(choice)
			return
		}
	}
	d.failAt(n.Line, path, "expected one of %s, found %s", strings.Join(choices, ", "), describe(n))
}

func (d *decoder) number(n *yaml.Node, v reflect.Value, path string, rules reflect.StructTag) {
	number, ok := parseNumber(n.Value)
	least, inclusive := parseNumber(rules.Get("min"))
	most, _ := parseNumber(rules.Get("max"))
	switch {
	case !ok:
		d.failAt(n.Line, path, "expected a number such as 15 or 0.5, with no unit or comma, found %s", describe(n))
	// 8.000 is eight thousand to an Indonesian reader and eight to a parser.
	case v.CanInt() && (number != math.Trunc(number) || strings.HasSuffix(n.Value, ".000")):
		d.failAt(n.Line, path, "expected a whole number with no separator, found %s", n.Value)
	case inclusive && (number < least || number > most):
		d.failAt(n.Line, path, "must be from %s to %s, found %s", rules.Get("min"), rules.Get("max"), n.Value)
	case !inclusive && (number <= 0 || number > most):
		d.failAt(n.Line, path, "must be above %s and at most %s, found %s", rules.Get("above"), rules.Get("max"), n.Value)
	case v.CanInt():
		v.SetInt(int64(number))
	default:
		v.SetFloat(number)
	}
}

func parseBool(text string) (truth, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}
