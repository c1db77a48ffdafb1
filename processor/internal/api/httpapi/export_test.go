package httpapi

// GuardedRoutes lists the patterns of the routes that take a token.
func GuardedRoutes() (patterns []string) {
	for _, route := range routes {
		if !route.public {
			patterns = append(patterns, route.pattern)
		}
	}
	return patterns
}
