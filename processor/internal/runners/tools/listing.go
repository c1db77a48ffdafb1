package tools

import (
	"context"
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/turnfold/turnfold/events"
)

// These keep one server's list within a message of the broker.
const (
	// MaxTools is the most tools that one server may list.
	MaxTools      = 2000
	maxOfferBytes = 64 << 10
	maxListBytes  = 512 << 10
)

// listing is a server's list of tools. It is immutable.
type listing struct {
	offers map[string]Offer
	// idempotent holds the tools that the server marks as read-only or idempotent.
	idempotent map[string]bool
}

func listTools(ctx context.Context, session *mcp.ClientSession) (*listing, error) {
	list := &listing{offers: map[string]Offer{}, idempotent: map[string]bool{}}
	count, room := 0, maxListBytes
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		count++
		if count > MaxTools {
			return nil, fmt.Errorf("there are more than %d", MaxTools)
		}
		if tool == nil || len(tool.Name) > events.MaxNameBytes { // no persona could allow it
			continue
		}
		offer := offerOf(tool)
		if size := len(offer.Description) + len(offer.Parameters); size > maxOfferBytes {
			offer = Offer{Problem: fmt.Sprintf("its description and schema are over %d KiB", maxOfferBytes>>10)}
		} else if size > room {
			offer = Offer{Problem: fmt.Sprintf("the server's list is over %d KiB", maxListBytes>>10)}
		} else {
			room -= size
		}
		list.offers[tool.Name] = offer
		list.idempotent[tool.Name] = tool.Annotations != nil && (tool.Annotations.ReadOnlyHint || tool.Annotations.IdempotentHint)
	}
	return list, nil
}

func offerOf(tool *mcp.Tool) Offer {
	if tool.InputSchema == nil {
		return Offer{Description: tool.Description, Parameters: []byte(`{"type":"object"}`)}
	}
	parameters, err := json.Marshal(withoutForeignPatterns(tool.InputSchema), json.Deterministic(true))
	if err != nil {
		return Offer{Problem: "its schema cannot be read: " + err.Error()}
	}
	return Offer{Description: tool.Description, Parameters: parameters}
}

// withoutForeignPatterns copies a schema, less each pattern that Go cannot compile, such as the
// look-aheads that Zod writes for an email address. The server checks those itself.
func withoutForeignPatterns(schema any) any {
	switch schema := schema.(type) {
	case map[string]any:
		copied := make(map[string]any, len(schema))
		for keyword, value := range schema {
			if pattern, isText := value.(string); isText && keyword == "pattern" {
				if _, err := regexp.Compile(pattern); err != nil {
					continue
				}
			}
			copied[keyword] = withoutForeignPatterns(value)
		}
		return copied
	case []any:
		copied := make([]any, len(schema))
		for i, value := range schema {
			copied[i] = withoutForeignPatterns(value)
		}
		return copied
	}
	return schema
}
