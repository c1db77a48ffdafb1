package httpapi

import (
	"cmp"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/turnfold/turnfold/events"
)

// operation describes a route for OpenAPI. Its schemas are made when the description is first asked for.
type operation struct {
	id, summary, description string
	// params lists headers and query parameters. Those of the path are added.
	params       []parameter
	body, result func() *jsonschema.Schema
	// status is that of success, 200 unless it is set. streams says that its body is server-sent events.
	status  int
	streams bool
	// mayBeEmpty says that the answer can also be 204.
	mayBeEmpty bool
}

// parameter is a string in the query, unless in or schema says otherwise.
type parameter struct {
	name, in, description string
	schema                *jsonschema.Schema
}

// tree is a JSON object that needs no type of its own.
type tree = map[string]any

var (
	anID   = &jsonschema.Schema{Type: "string", MinLength: new(1), MaxLength: new(events.MaxIDBytes)}
	pathID = &jsonschema.Schema{Type: "string", MinLength: anID.MinLength, MaxLength: anID.MaxLength, Examples: []any{events.DefaultSession}}
	digits = &jsonschema.Schema{Type: "string", Pattern: "^[0-9]+$"}

	userParameter        = parameter{userHeader, "header", "The user whom a service's request is about. A user's token needs none.", anID}
	idempotencyParameter = parameter{idempotencyHeader, "header", "Becomes the command's id, so that a repeat takes effect once.", anID}
)

func init() {
	description := sync.OnceValues(func() ([]byte, error) { return json.Marshal(describe(), lenient) })
	register(route{pattern: "GET /api/openapi.json", public: true, handle: func(_ *Server, r *request) error {
		body, err := description()
		if err == nil {
			r.write(http.StatusOK, "application/json", body)
		}
		return err
	}, doc: operation{id: "describe", summary: "Get this description", result: schemaOf[tree]}})
}

func describe() tree {
	paths := map[string]tree{}
	for _, route := range routes {
		method, path, _ := strings.Cut(route.pattern, " ")
		if !strings.HasPrefix(path, "/api/") {
			continue
		}
		if paths[path] == nil {
			paths[path] = tree{}
		}
		paths[path][strings.ToLower(method)] = route.describe(path)
	}
	return tree{
		"openapi": "3.1.0",
		"info": tree{"title": "Turnfold", "version": "1",
			"description": "The native routes of Turnfold's HTTP API. Those under /v1 follow OpenAI's API and are not described here."},
		"paths":    paths,
		"security": []tree{{"token": []string{}}},
		"components": tree{
			"securitySchemes": tree{"token": tree{"type": "http", "scheme": "bearer", "bearerFormat": "JWT"}},
			"schemas":         tree{"Error": schemaOf[errorBody]()},
		},
	}
}

func (r route) describe(path string) tree {
	doc, text := r.doc, &jsonschema.Schema{Type: "string"}
	content := func(mediaType string, schema any) tree { return tree{mediaType: tree{"schema": schema}} }
	params := slices.Clone(doc.params)
	for segment := range strings.SplitSeq(path, "/") {
		if strings.HasPrefix(segment, "{") {
			params = append(params, parameter{name: strings.Trim(segment, "{}"), in: "path", schema: pathID})
		}
	}
	var listed []tree
	for _, p := range params {
		listed = append(listed, tree{
			"name": p.name, "in": cmp.Or(p.in, "query"), "required": p.in == "path", "description": p.description, "schema": cmp.Or(p.schema, text),
		})
	}
	status := cmp.Or(doc.status, http.StatusOK)
	success := tree{"description": http.StatusText(status)}
	if doc.streams {
		success["content"] = content("text/event-stream", tree{})
	} else if doc.result != nil {
		success["content"] = content("application/json", doc.result())
	}
	failure := content("application/json", tree{"$ref": "#/components/schemas/Error"})
	if r.plainErrors {
		failure = content("text/plain", text)
	}
	responses := tree{strconv.Itoa(status): success, "default": tree{"description": "What is wrong, and what to do.", "content": failure}}
	if doc.mayBeEmpty {
		responses["204"] = tree{"description": "There is nothing to send."}
	}
	described := tree{"operationId": doc.id, "summary": doc.summary, "description": doc.description, "parameters": listed, "responses": responses}
	if doc.body != nil {
		described["requestBody"] = tree{"required": true, "content": content("application/json", doc.body())}
	}
	if r.public {
		described["security"] = []tree{}
	}
	return described
}

// schemaOf describes a type by its json and jsonschema tags. Objects may gain members.
func schemaOf[T any]() *jsonschema.Schema {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[jsontext.Value](): {Type: "object"},
		reflect.TypeFor[events.Content](): {Types: []string{"string", "array", "null"}, Items: &jsonschema.Schema{Type: "object"}},
	}})
	if err != nil {
		panic(err) // a type that JSON cannot hold, which the tests would meet
	}
	allowMore(schema)
	return schema
}

func allowMore(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if schema.Properties != nil {
		schema.AdditionalProperties = nil
	}
	allowMore(schema.Items)
	for _, property := range schema.Properties {
		allowMore(property)
	}
}

// commandSchema has one alternative for each row of the table of commands.
func commandSchema() *jsonschema.Schema {
	all, schema := schemaOf[events.Command](), &jsonschema.Schema{}
	for _, spec := range events.Commands {
		row := &jsonschema.Schema{Type: "object", Title: strings.TrimSpace(string(spec.Role) + " " + string(spec.Type)), Required: []string{"type"}}
		row.Properties = map[string]*jsonschema.Schema{"type": {Enum: []any{spec.Type}}, "id": anID, "sessionId": anID}
		for name := range strings.FieldsSeq(spec.Fields) {
			row.Properties[name] = all.Properties[name]
		}
		if spec.Role != "" {
			row.Properties["role"], row.Required = &jsonschema.Schema{Enum: []any{spec.Role}}, append(row.Required, "role")
		}
		schema.AnyOf = append(schema.AnyOf, row)
	}
	return schema
}
