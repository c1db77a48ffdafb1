package settings

import (
	"regexp"
	"sync"
	"time"
	_ "time/tzdata" // for machines and containers that have no zones of their own
)

var zones sync.Map // by name

// Zone returns the time zone with an IANA name, or nil if there is none.
func Zone(name string) *time.Location {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location)
	}
	// Other names, such as "Local" and "./UTC", would depend on the machine or never end.
	if name == "Local" || !zoneName.MatchString(name) {
		return nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil
	}
	zones.Store(name, zone)
	return zone
}

var zoneName = regexp.MustCompile(`^[A-Z][\w+-]*(/[A-Z][\w+-]*){0,2}$`)
