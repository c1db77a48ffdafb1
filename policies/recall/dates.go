package recall

import (
	"strconv"
	"strings"
	"time"

	"github.com/turnfold/turnfold/policies/recall/internal/words"
)

const day = 24 * time.Hour

// period is a stretch of time that a query names, in Unix milliseconds.
type period struct{ from, to int64 }

func (p period) named() bool { return p.to != 0 }

// covers rates how well a turn's time fits the period. People tell of things
// in the days after, and the user's day is not UTC's, so near misses count.
func (p period) covers(at int64) float64 {
	switch {
	case !p.named():
		return 0
	case p.from <= at && at < p.to:
		return 1
	case p.from-day.Milliseconds() <= at && at < p.to+7*day.Milliseconds():
		return 0.5
	}
	return 0
}

func periodOf(from time.Time, years, months, days int) period {
	return period{from.UnixMilli(), from.AddDate(years, months, days).UnixMilli()}
}

// calendar maps the terms of dates to their meaning: a month, or a count of days.
var calendar = func() map[words.Term]calendarWord {
	all := map[words.Term]calendarWord{}
	add := func(text string, meaning calendarWord) {
		scanned, _ := words.Scan(nil, text)
		for _, word := range scanned {
			all[word.Term] = meaning
		}
	}
	for i, names := range strings.Split("january januari,february februari,march maret,april,may mei,june juni,july juli,august agustus,september,october oktober,november,december desember", ",") {
		add(names, calendarWord{month: time.Month(i + 1)})
	}
	add("day hari", calendarWord{unit: 1})
	add("week weekend minggu pekan", calendarWord{unit: 7})
	add("month bulan", calendarWord{unit: 30})
	add("year tahun", calendarWord{unit: 365})
	add("yesterday kemarin kemaren kmrn", calendarWord{back: true, alone: true})
	add("last ago lalu", calendarWord{back: true})
	for i, names := range strings.Split("two dua,three tiga,four empat,five lima,six enam", ",") {
		add(names, calendarWord{count: i + 2})
	}
	return all
}()

type calendarWord struct {
	month       time.Month
	unit, count int
	back, alone bool // points to the past; does so without a unit
}

// namedPeriod finds a date in a query: "7 May 2023", "May 7th", "Mei 2023",
// "2023-05-07", "in 2023", "yesterday", "last week", "3 hari lalu". It marks
// the words of a calendar date as used.
func namedPeriod(text []words.Word, now time.Time) period {
	now = now.UTC()
	var vague period
	for i := range text {
		meaning, year := calendar[text[i].Term], numberAt(text, i, 1900, 2200)
		switch {
		case meaning.month != 0:
			if p := monthPeriod(text, i, meaning.month, now); p.named() {
				return p
			}
		case year != 0 && numberAt(text, i+1, 1, 12) != 0 && numberAt(text, i+2, 1, 31) != 0:
			p := periodOf(time.Date(year, time.Month(numberAt(text, i+1, 1, 12)), numberAt(text, i+2, 1, 31), 0, 0, 0, 0, time.UTC), 0, 0, 1)
			useUp(text[i : i+3])
			return p
		case year != 0 && year <= now.Year():
			vague = periodOf(time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC), 1, 0, 0)
		case meaning.back:
			if p := pastPeriod(text, i, now); p.named() {
				vague = p
			}
		}
	}
	return vague
}

// monthPeriod reads the date around the month's name at position i.
func monthPeriod(text []words.Word, i int, month time.Month, now time.Time) period {
	first, last := i, i
	date := numberAt(text, i-1, 1, 31)
	if date != 0 {
		first--
	} else if after := numberAt(text, i+1, 1, 31); after != 0 {
		date = after
		last++
	}
	year := numberAt(text, last+1, 1900, 2200)
	switch {
	case year != 0:
		last++
	case date == 0 && text[i].Class != words.Content && !text[i].Named():
		return period{} // the verb "may"
	case month > now.Month():
		year = now.Year() - 1
	default:
		year = now.Year()
	}
	useUp(text[first : last+1])
	if date == 0 {
		return periodOf(time.Date(year, month, 1, 0, 0, 0, 0, time.UTC), 0, 1, 0)
	}
	return periodOf(time.Date(year, month, date, 0, 0, 0, 0, time.UTC), 0, 0, 1)
}

// pastPeriod reads "last week", "two days ago" or "bulan lalu" around position i.
func pastPeriod(text []words.Word, i int, now time.Time) period {
	at := func(i int) calendarWord {
		if i < 0 || i >= len(text) {
			return calendarWord{}
		}
		return calendar[text[i].Term]
	}
	before := i - 1
	if before > 0 && strings.EqualFold(text[before].Text, "yang") {
		before--
	}
	unit, count := at(before).unit, 1
	switch {
	case unit != 0:
		count = max(1, at(before-1).count, numberAt(text, before-1, 1, 99))
		useUp(text[before:i])
	case at(i).alone:
		unit = 1
	case at(i+1).unit != 0:
		unit = at(i + 1).unit
		useUp(text[i+1 : i+2])
	default:
		return period{}
	}
	middle, half := now.Add(-time.Duration(unit*count)*day), time.Duration(unit)*day*3/4
	return period{middle.Add(-half).UnixMilli(), middle.Add(half).UnixMilli()}
}

// numberAt returns the number at position i if it is in range, else 0. It reads ordinals too.
func numberAt(text []words.Word, i, least, most int) int {
	if i < 0 || i >= len(text) || text[i].Text[0] > '9' {
		return 0
	}
	n, err := strconv.Atoi(strings.TrimRight(text[i].Text, "stndrh"))
	if err != nil || n < least || n > most {
		return 0
	}
	return n
}

func useUp(date []words.Word) {
	for i := range date {
		if date[i].Class == words.Content {
			date[i].Class = words.Date
		}
	}
}
