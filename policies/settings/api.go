package settings

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

// defaultStreamsPerUser leaves room for many tabs and devices.
const defaultStreamsPerUser = 100

// API configures the HTTP API.
type API struct {
	// AllowedOrigins are the web origins, beside the API's own, whose pages may call it.
	AllowedOrigins []string `json:"allowedOrigins,omitempty"`
	// StreamsPerUser bounds the requests that wait or stream for one user on one instance. Read it with StreamLimit.
	StreamsPerUser int `json:"streamsPerUser,omitzero" min:"1" max:"1000000"`
}

// StreamLimit is StreamsPerUser or its default.
func (a *API) StreamLimit() int { return cmp.Or(a.StreamsPerUser, defaultStreamsPerUser) }

// Allows reports whether pages of an origin may call the API.
func (a *API) Allows(origin string) bool {
	origin = canonicalOrigin(origin)
	return origin != "" && slices.ContainsFunc(a.AllowedOrigins, func(listed string) bool { return canonicalOrigin(listed) == origin })
}

// canonicalOrigin spells an origin as browsers do, or returns "" for anything else.
func canonicalOrigin(origin string) string {
	u, err := url.Parse(strings.ToLower(origin))
	if err != nil || !isWebURL(origin) || u.User != nil || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" || strings.Contains(u.Host, "*") {
		return ""
	}
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
}

func (d *decoder) checkAPI(api *API) {
	for i, origin := range api.AllowedOrigins {
		if canonicalOrigin(origin) == "" {
			d.fail(indexed("api.allowedOrigins", i), "expected an origin such as https://shop.example, with no path or wildcard")
		}
	}
}
