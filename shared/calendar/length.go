package calendar

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
)

var (
	lengthPattern = regexp.MustCompile(`^(\d{1,12}(?:\.\d{1,9})?|\.\d{1,9})\s*([a-zA-Z]+)\s*`)
	lengthUnits   = map[time.Duration]string{
		time.Millisecond: "ms millisecond milliseconds", time.Second: "s sec secs second seconds",
		time.Minute: "m min mins minute minutes", time.Hour: "h hr hrs hour hours",
		24 * time.Hour: "d day days", 7 * 24 * time.Hour: "w week weeks",
	}
)

// ParseLength reads a length of time such as 90s, 1h30m, "7 days" or 0. A day is 24 hours.
func ParseLength(text string) (time.Duration, error) {
	rest, total := strings.TrimSpace(text), new(big.Rat)
	for rest != "0" || total.Sign() != 0 {
		match := lengthPattern.FindStringSubmatch(rest)
		if match == nil || lengthUnit(match[2]) == 0 {
			return 0, fmt.Errorf(`%q is not a length of time such as 90s, 1h30m, "7 days" or "2 weeks"`, text)
		}
		count, _ := new(big.Rat).SetString(match[1])
		total.Add(total, count.Mul(count, big.NewRat(int64(lengthUnit(match[2])), 1)))
		rest = rest[len(match[0]):]
		if rest == "" {
			break
		}
	}
	nanoseconds := new(big.Int).Quo(total.Num(), total.Denom())
	if !nanoseconds.IsInt64() || time.Duration(nanoseconds.Int64()) > maxLength {
		return 0, fmt.Errorf("%q is more than 100 years", text)
	}
	return time.Duration(nanoseconds.Int64()), nil
}

const maxLength = 36525 * 24 * time.Hour

func lengthUnit(name string) time.Duration {
	// 3M may mean months as well as minutes.
	if name == "M" {
		return 0
	}
	for length, names := range lengthUnits {
		if strings.Contains(" "+names+" ", " "+strings.ToLower(name)+" ") {
			return length
		}
	}
	return 0
}
