package settings

// API configures the HTTP API.
type API struct {
	// AllowedOrigins are the web origins, beside the API's own, whose pages may call it.
	AllowedOrigins []string `json:"allowedOrigins,omitempty"`
}

func (d *decoder) checkAPI(api *API) {
	for i, origin := range api.AllowedOrigins {
		if !isWebURL(origin) {
			d.fail(indexed("api.allowedOrigins", i), "expected an origin such as https://shop.example")
		}
	}
}
