package calendar

import (
	"fmt"
	"strings"
	"time"

	"github.com/gdgvda/cron"
)

func parseCron(expression string) (*cron.DefaultSchedule, error) {
	if strings.Contains(expression, "TZ=") {
		return nil, fmt.Errorf("cron is read in the project's timezone, so leave the zone out of %q", expression)
	}
	if strings.HasPrefix(expression, "@every") {
		return nil, fmt.Errorf(`cron does not take @every; write five fields, as in "*/15 * * * *"`)
	}
	parser, err := cron.NewDefaultParser(cron.StandardOptions)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.Parse("TZ=UTC " + sundayAsZero(expression))
	if err != nil {
		return nil, fmt.Errorf(`cannot read the cron %q (minute, hour, day, month, weekday, as in "30 2 * * *"): %w`,
			expression, err)
	}
	if parsed.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, fmt.Errorf("the cron %q never fires", expression)
	}
	return parsed, nil
}

// sundayAsZero rewrites the Sunday that crontabs also allow at the end of the week, as in 7, 5-7 and SAT-SUN.
func sundayAsZero(expression string) string {
	const weekdayField = 4
	fields := strings.Fields(expression)
	if len(fields) != weekdayField+1 {
		return expression
	}
	days := strings.Split(strings.ToUpper(fields[weekdayField]), ",")
	for i, day := range days {
		first, last, _ := strings.Cut(day, "-")
		if day == "7" {
			days[i] = "0"
		} else if last == "7" || last == "SUN" && first != "SUN" && first != "0" {
			days[i] = first + "-6,0"
		}
	}
	fields[weekdayField] = strings.Join(days, ",")
	return strings.Join(fields, " ")
}
