// Package monitoring_test keeps the alerts and the dashboard in step with the metrics.
package monitoring_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func read(t *testing.T, pattern string) string {
	paths, _ := filepath.Glob(pattern)
	var all strings.Builder
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all.Write(data)
	}
	return all.String()
}

func TestEveryMetricThatIsQueriedExists(t *testing.T) {
	defined := read(t, "../../processor/internal/metrics/*.go")
	for _, name := range regexp.MustCompile(`turnfold_\w+`).FindAllString(read(t, "alerts.yaml")+read(t, "dashboard.json"), -1) {
		if !strings.Contains(defined, `"`+strings.TrimSuffix(name, "_bucket")+`"`) {
			t.Errorf("there is no metric %s", name)
		}
	}
}
