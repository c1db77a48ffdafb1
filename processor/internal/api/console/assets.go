// Package console holds the web console's files, and the two things that only it needs
// of an instance: sign-in codes and a short history of the metrics.
//
// The page is plain ES modules in web, and calls nothing but the public HTTP API.
package console

import (
	"cmp"
	"embed"
	"path"
)

// Policy is the content security policy of every file. It lets no string become markup or
// script, and lets nothing be fetched from another origin.
const Policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed web/*.html web/*.js web/*.css web/*.svg
var files embed.FS

// The system's own table is not asked, since a wrong entry there would stop the scripts.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
}

// File returns one of the console's files. The empty name is the page.
func File(name string) (body []byte, mediaType string, found bool) {
	name = cmp.Or(name, "index.html")
	body, err := files.ReadFile("web/" + name)
	return body, mediaTypes[path.Ext(name)], err == nil
}
