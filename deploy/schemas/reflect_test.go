package schemas_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/turnfold/turnfold/events"
	"github.com/turnfold/turnfold/policies/settings"
)

type schema = map[string]any

// generator turns the types of one package into JSON Schema, taking descriptions
// from comments and enums from typed constants, neither of which reflection sees.
type generator struct {
	comments  map[string]string   // by "Type" and "Type.Field"
	constants map[string][]string // by type
	// config is for the configuration file: no unknown keys, and a word may stand for a list.
	config bool
}

func newGenerator(t *testing.T, dir string) *generator {
	g := &generator{comments: map[string]string{}, constants: map[string][]string{}}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.go"))
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			if group, ok := declaration.(*ast.GenDecl); ok && !strings.HasSuffix(path, "_test.go") {
				g.read(group)
			}
		}
	}
	return g
}

func (g *generator) read(group *ast.GenDecl) {
	oneLine := func(comment *ast.CommentGroup) string { return strings.Join(strings.Fields(comment.Text()), " ") }
	for _, spec := range group.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			g.comments[spec.Name.Name] = oneLine(group.Doc)
			if structure, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range structure.Fields.List {
					for _, name := range field.Names {
						g.comments[spec.Name.Name+"."+name.Name] = oneLine(field.Doc)
					}
				}
			}
		case *ast.ValueSpec:
			if kind, ok := spec.Type.(*ast.Ident); ok && group.Tok == token.CONST {
				if literal, ok := spec.Values[0].(*ast.BasicLit); ok {
					g.constants[kind.Name] = append(g.constants[kind.Name], strings.Trim(literal.Value, `"`))
				}
			}
		}
	}
}

// of describes the type of value, whose fields that are not zero become defaults.
func (g *generator) of(value reflect.Value, tag reflect.StructTag) schema {
	t := value.Type()
	element := func(of any) schema { return g.of(reflect.ValueOf(of), tag) }
	switch value.Interface().(type) {
	case time.Time:
		return schema{"type": "string", "format": "date-time"}
	case jsontext.Value:
		return schema{"type": "object"}
	case events.Content:
		return schema{"type": []string{"string", "array", "null"}, "items": element(events.Part{}), "maxItems": events.MaxParts}
	case events.Profile:
		return schema{"type": "object", "maxProperties": events.MaxProfileEntries, "additionalProperties": schema{"type": []string{"string", "number", "boolean"}}}
	case settings.Roles:
		return schema{"type": "object", "additionalProperties": element(settings.Role{})}
	case settings.Models:
		return schema{"type": "object", "additionalProperties": element(settings.Model{})}
	case settings.Channels:
		return schema{"anyOf": []schema{element([]string{}), {"type": "object", "additionalProperties": element(settings.Channel{})}}}
	case settings.Scopes:
		return schema{"anyOf": []schema{{"type": "boolean"}, element([]string{})}}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return g.of(reflect.Zero(t.Elem()), tag)
	case reflect.Struct:
		return g.object(value)
	case reflect.Map:
		return schema{"type": "object", "additionalProperties": g.of(reflect.Zero(t.Elem()), "")}
	case reflect.Slice:
		item := g.of(reflect.Zero(t.Elem()), tag)
		if g.config && t.Elem().Kind() == reflect.String {
			return schema{"anyOf": []schema{{"type": "array", "items": item}, item}}
		}
		return schema{"type": "array", "items": item}
	default:
		return g.scalar(value, tag)
	}
}

func (g *generator) object(value reflect.Value) schema {
	properties := schema{}
	for field, member := range value.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "-" || !field.IsExported() {
			continue
		}
		property := g.of(member, field.Tag)
		if comment := g.comments[value.Type().Name()+"."+field.Name]; comment != "" {
			property["description"] = comment
		}
		properties[name] = property
	}
	s := schema{"type": "object", "properties": properties}
	if comment := g.comments[value.Type().Name()]; comment != "" {
		s["description"] = comment
	}
	if g.config {
		s["additionalProperties"] = false
	}
	return s
}

func (g *generator) scalar(value reflect.Value, tag reflect.StructTag) schema {
	names := map[reflect.Kind]string{reflect.String: "string", reflect.Bool: "boolean", reflect.Float64: "number", reflect.Int: "integer", reflect.Uint64: "integer"}
	s := schema{"type": names[value.Kind()]}
	if words := tag.Get("oneof"); words != "" {
		s["enum"] = strings.Fields(words)
	} else if constants := g.constants[value.Type().Name()]; len(constants) > 1 {
		s["enum"] = constants
	}
	for key, keyword := range map[string]string{"min": "minimum", "above": "exclusiveMinimum", "max": "maximum"} {
		if bound, err := strconv.ParseFloat(tag.Get(key), 64); err == nil {
			s[keyword] = bound
		}
	}
	if !value.IsZero() {
		s["default"] = value.Interface()
	}
	return s
}
